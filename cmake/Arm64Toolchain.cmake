# For building on x86-64 what runs on arm64. SYSROOT is a folder that scripts/make-sysroot has filled. The cross compiler
# brings its own C and C++ libraries, and takes the libraries that are only headers from this machine.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SYSROOT)

set(libraries ${SYSROOT}/usr/lib/aarch64-linux-gnu)
set(CMAKE_PREFIX_PATH ${SYSROOT}/usr)
# Some libraries bring programs along, such as pkg-config, which cannot run here.
set(CMAKE_IGNORE_PATH ${SYSROOT}/usr/bin ${SYSROOT}/usr/sbin)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig:${SYSROOT}/usr/share/pkgconfig)
set(CMAKE_CXX_FLAGS_INIT "-isystem ${SYSROOT}/usr/include/aarch64-linux-gnu")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,${libraries}")
