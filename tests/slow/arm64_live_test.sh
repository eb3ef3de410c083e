#!/usr/bin/env bash
# With no arm64 hardware, a guest stands in for it twice: it runs the arm64 build of tracegate on its own kernel, and it is
# the far end of ssh://.
build=$(realpath "${1:?give the folder that holds tracegate}")
# shellcheck source=tests/slow/checks.sh
source "$(dirname "$0")/checks.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

kernel=debian:6.12-arm64
{
  printf '[workload]\nbuiltin = "read"\n'
  tracer kprobe kprobe 'function = "vfs_read"' 'events_per_op = 1'
} >read.toml
saw_each_read="(.kernels[0].environment.architecture == \"aarch64\") and ($(cell kprobe) | .events.seen == .operations and .operations > 0)"

cmake --build "$build/cross" --target tracegate
mkdir native
cp "$build"/cross/tracegate{,-agent,-workload} native/
LD_LIBRARY_PATH=$build/cross-sysroot/usr/lib/aarch64-linux-gnu tracegate exec --kernel $kernel --timeout 30m --carry native --carry read.toml \
  -- native/tracegate run read.toml --no-baseline --time-budget 0 --format json >host.json
check "the arm64 build measures its own kernel" "$saw_each_read" host.json

# The machine has Debian's shell and coreutils. The connection is a virtio port, which has flow control.
tracegate exec --kernel $kernel -- sh -c 'head --version; mount --version' >/dev/null
cp --archive "${TRACEGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracegate}"/roots/*-arm64 machine
find machine -size +4M -delete
mkdir machine/{dev,proc,sys,tmp}
cat >machine/init <<'END'
#!/bin/sh
mount -t devtmpfs none /dev
mount -t proc none /proc
mount -t sysfs none /sys
until [ -e /dev/vport0p1 ]; do sleep 1; done
exec <>/dev/vport0p1 >&0 2>/dev/null
sh /login
echo o >/proc/sysrq-trigger
sleep 60
END
chmod +x machine/init
read -r _ _ image < <(tracegate kernel fetch $kernel)
cat >ssh <<END
#!/usr/bin/env bash
printf '%s\n' "\${@: -1}" >"$work/machine/login"
(cd "$work/machine" && bsdtar --create --format newc --file ../initrd .)
exec qemu-system-aarch64 -nodefaults -display none -no-reboot -machine virt -cpu neoverse-n1 -m 2048 -kernel "$image" \
  -initrd "$work/initrd" -append 'console=ttynull quiet panic=-1' \
  -chardev stdio,id=line,signal=off -device virtio-serial-pci -device virtserialport,chardev=line
END
chmod +x ssh
TRACEGATE_SSH=$work/ssh tracegate run read.toml --kernel ssh://lab --no-baseline --time-budget 0 --timeout 20m --out remote
check "ssh:// takes the arm64 programs to an arm64 machine" "$saw_each_read" remote/result.json
