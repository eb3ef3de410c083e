# The programs find each other side by side, so they all go to libexec, and bin has a link.
set(programs_folder ${CMAKE_INSTALL_LIBEXECDIR}/tracegate)
install(TARGETS tracegate tracegate-agent tracegate-bare tracegate-exit tracegate-init tracegate-relay
                tracegate-stimulus tracegate-workload
        DESTINATION ${programs_folder})
install(PROGRAMS $<TARGET_FILE:tracegate-plugin> $<TARGET_FILE:tracegate-speed-up> DESTINATION ${programs_folder})

set(staged ${PROJECT_BINARY_DIR}/staged)
file(RELATIVE_PATH link_target ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/tracegate/tracegate)
file(MAKE_DIRECTORY ${staged}/bin)
file(CREATE_LINK ${link_target} ${staged}/bin/tracegate SYMBOLIC)
install(DIRECTORY ${staged}/bin/ DESTINATION ${CMAKE_INSTALL_BINDIR})

# The program writes its own manual page and completions, so they cannot fall behind its options.
add_custom_command(
  OUTPUT ${staged}/tracegate.1 ${staged}/tracegate.bash ${staged}/_tracegate ${staged}/tracegate.fish
  COMMAND tracegate manual > tracegate.1
  COMMAND tracegate completion bash > tracegate.bash
  COMMAND tracegate completion zsh > _tracegate
  COMMAND tracegate completion fish > tracegate.fish
  DEPENDS tracegate
  WORKING_DIRECTORY ${staged}
  VERBATIM)
add_custom_target(installable ALL DEPENDS ${staged}/tracegate.1)
install(FILES ${staged}/tracegate.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${staged}/tracegate.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME tracegate)
install(FILES ${staged}/_tracegate DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES ${staged}/tracegate.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

install(DIRECTORY machines scenarios reports/schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/tracegate)
install(DIRECTORY probes DESTINATION ${CMAKE_INSTALL_DATADIR}/tracegate FILES_MATCHING PATTERN *.toml)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs ci DESTINATION ${CMAKE_INSTALL_DOCDIR} USE_SOURCE_PERMISSIONS)

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_PACKAGE_CONTACT "The tracegate project" CACHE STRING "The Maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "regression gate for the Linux kernel and its tracers")
set(CPACK_PACKAGE_DESCRIPTION
    "Runs workloads under Linux tracers, on the running kernel or on any kernel
booted in QEMU, and judges what they cost against stored baselines. It also
validates probe definitions before production.")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(native_folder STREQUAL arm64)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS qemu-system-arm)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS qemu-system-x86)
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "e2fsprogs, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "bpftrace, linux-perf, ltrace, lttng-tools, skopeo, slurm-client, strace, sysdig, systemtap, trace-cmd")
# Not stripped: uprobes and explanations need the workload's symbols.
set(CPACK_STRIP_FILES OFF)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
