#!/bin/sh
# For TRACEGATE_QEMU: the CPU model on which the reference costs were taken. The last -cpu holds.
exec qemu-system-x86_64 "$@" -cpu max
