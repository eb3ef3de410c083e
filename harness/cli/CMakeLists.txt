tracegate_program(tracegate
  SOURCES baseline.cpp bisect.cpp calibrate.cpp clean.cpp command_line.cpp compare.cpp completion.cpp doctor.cpp exec.cpp
          history.cpp init.cpp kernel.cpp main.cpp manual.cpp merge.cpp options.cpp references.cpp report.cpp
          results.cpp run.cpp selfcheck.cpp sharding.cpp terminal.cpp validate.cpp
  PRIVATE tracegate_report tracegate_run tracegate_scenario tracegate_workload CLI11::CLI11)
embed_text(tracegate ${CMAKE_CURRENT_SOURCE_DIR}/starter.toml)
embed_text(tracegate ${CMAKE_CURRENT_SOURCE_DIR}/manual.1.in)
file(RELATIVE_PATH installed_suite ${CMAKE_INSTALL_FULL_LIBEXECDIR}/tracegate
     ${CMAKE_INSTALL_FULL_DATADIR}/tracegate/scenarios)
target_compile_definitions(tracegate PRIVATE
  TRACEGATE_VERSION="${PROJECT_VERSION}" TRACEGATE_INSTALLED_SUITE="${installed_suite}")
# It runs once, and takes three times as long to compile with optimisation.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(tracegate tracegate-agent tracegate-init tracegate-plugin tracegate-relay tracegate-stimulus
                           tracegate-workload)
