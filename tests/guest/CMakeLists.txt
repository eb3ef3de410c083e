tracegate_command_test(guest
  adoption_test.cpp archive_test.cpp arm64_test.cpp cycles_test.cpp explain_test.cpp false_alarms_test.cpp false_passes_test.cpp faults_test.cpp
  gate_test.cpp kernel_patches_test.cpp lockdown_test.cpp machine_test.cpp outside_test.cpp series_test.cpp sources_test.cpp stack_test.cpp
  tracefs_test.cpp tracers_test.cpp
  wall_clock_test.cpp workloads_test.cpp live/live_test.cpp validate/batches_test.cpp
  validate/agents_test.cpp validate/bpf_cases_test.cpp validate/cases_test.cpp validate/diagnoses_test.cpp
  validate/forms_test.cpp validate/objects_test.cpp validate/scripts_test.cpp
  LONG
  # More of what a shorter test covers: on the other kernel (0 is the older), or by another way.
  Debian/ShippedSuite.* Debian/LiveMachine.IsAsItWas*/0 Debian/AsHost.*
  Adopted.OverSsh* Forms.TheShippedLibrary* Tracers.FunctionGraphTakes*
  # These boot kernels that no other test uses.
  Commands.ThreadsShare* GuestFaults.TwoRuns* Guests.AVmlinuxBoots Guests.OneBootServes*
  Lockdown.Integrity* Series.AMember* Series.TheOldestRunsOnSeveral* FalseAlarms.AChangeOnSeveral* FalseAlarms.ThreadsPass* Sources.*
  BpfCases.On* Cycles.AProfileThatChooses*
  # Each start of bpftrace, and each build of a Go library, takes some seconds.
  BpfCases.Scripts Scripts.* Agents.ALoaderInGo*
  # Further cases of what the other tests of their suite show.
  Adopted.Merged* Agents.AFailedGate* Agents.AFallback* Agents.Expectations* Agents.Readiness* Agents.WhatOne*
  BpfCases.Objects BpfCases.OtherForms
  Commands.AScript* Commands.EveryTracer* Commands.OneThatNever* Commands.Python* Cycles.WithoutThePlugin*
  Debian/LiveMachine.Refuses* Debian/LiveMachineOfAnyAge.SavingWithout* Debian/LiveMachineOfAnyAge.TheMarkers*
  Diagnoses.AnOffsetMay* Diagnoses.ARejectedFunction* Diagnoses.ModulesAre* Diagnoses.SilenceNeeds*
  FalseAlarms.ACellThat* FalseAlarms.AGuestsEnvironment* FalseAlarms.AnotherBuild* FalseAlarms.ProbesOnLibc*
  FalsePasses.ADeclared* FalsePasses.AGatedMetric* FalsePasses.AHookThat* FalsePasses.AnObjectsBuffers*
  FalsePasses.AnOverheadsOwn* FalsePasses.ATracerThatAdds* FalsePasses.SavingKeeps*
  Forms.AProbeFileIs* Forms.ARecipeIsStimulated* Forms.BpfObjects Forms.ExpectationsOf*
  Gate.AGatedCounter* Gate.AGuestsWall* Gate.AKernelRegression* Gate.ARerun* Lockdown.Confidentiality*
  Outside.EbpfCounts* Overtime.* ProbesInOneGuest.* Series.ARenamed* Stacked.MarkersAre*
  SteadyMachine.Selfcheck* SteadyMachine.WorkThatMoves* Stimuli.StartWithout* TracefsTracers.UserSpace*
  Tracers.AllWays* Tracers.OneThatCannot* Tracers.OnlySystem* KernelPatches.AMail*
  KernelPatches.TheWholeSuite* KernelPatches.Threads* KernelPatches.OnALive*
  Adopted.ASplitRpm* Agents.DebiansOpensnoop* Archive.PassesTheBaselines* Commands.EachGoogle* Commands.Shorter*
  Commands.StepsSurround* Diagnoses.ArgumentsThatCannot* Diagnoses.TheRecipeItself* Diagnoses.WrongOffsets*
  Explain.FollowsProcesses* Forms.EachKindOfDefinition* Forms.PerfSpecs* Gate.OtherSettings* Guests.ABzImage*
  KernelPatches.ARunOfSeconds* KernelPatches.AWorkloadRunsIn* Objects.ProgramsOnHooks* Objects.TheKeysSet*
  Objects.WhatOnlyALoader* Outside.AToolThatDoesNotWork* Outside.AToolThatMisses* Series.ATracerTakes*
  TracefsTracers.FtraceCounts* TracefsTracers.OneThatCannot* Tracers.EbpfAttachesToEvery* Unchecked.ARecordThatNoRing*
  Arm64.ATool* Arm64.Every* Arm64.Older* Arm64.OneRun* Arm64.Outside* Arm64.Threads*
  # Under emulation, sampling takes long.
  Explain.SamplesWhere*)
target_link_libraries(guest_test PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(guest_test installable relocatable)

# What a user would bring: programs and BPF objects.
target_compile_definitions(guest_test PRIVATE PROGRAMS_DIR="${CMAKE_CURRENT_BINARY_DIR}")
foreach(program deferring family marked naps stimulus)
  add_executable(${program} programs/${program}.c)
  target_compile_options(${program} PRIVATE -fno-sanitize=all)
  target_link_options(${program} PRIVATE -static -fno-sanitize=all)
  add_dependencies(guest_test ${program})
endforeach()
target_compile_options(marked PRIVATE -g -O1)
foreach(kind plain locked)
  add_executable(dear_${kind} programs/dear.c)
  target_compile_options(dear_${kind} PRIVATE -O1 -fno-sanitize=all)
  target_link_options(dear_${kind} PRIVATE -static -fno-sanitize=all)
  add_dependencies(guest_test dear_${kind})
endforeach()
target_compile_definitions(dear_plain PRIVATE PREFIX="")
target_compile_definitions(dear_locked PRIVATE PREFIX="lock")
add_executable(timed programs/timed.c)
target_compile_options(timed PRIVATE -O2 -fno-sanitize=all)
target_link_libraries(timed PRIVATE Threads::Threads -fno-sanitize=all)
add_dependencies(guest_test timed)
add_executable(own_benchmark programs/own_benchmark.cpp)
target_compile_options(own_benchmark PRIVATE -O2 -fno-sanitize=all)
target_link_options(own_benchmark PRIVATE -fno-sanitize=all)
target_link_libraries(own_benchmark PRIVATE benchmark::benchmark)
add_dependencies(guest_test own_benchmark)
foreach(stem access_time bursty choices counters dead future marker misplaced perf_output reads_kernel rejected ring roomy_ring steady tail_call tight_ring
             tiny_ring tunable watcher)
  bpf_object(${CMAKE_CURRENT_SOURCE_DIR}/programs/${stem}.bpf.c ${CMAKE_CURRENT_BINARY_DIR}/${stem}.bpf.o)
  list(APPEND objects ${stem}.bpf.o)
endforeach()
foreach(stem faults fork_ctx free_ctx mapsize mixed rodata sys_wrap unlink_right unlink_sig vfs_renamed)
  bpf_object(${CMAKE_CURRENT_SOURCE_DIR}/validate/bpf_cases/${stem}.bpf.c ${CMAKE_CURRENT_BINARY_DIR}/${stem}.bpf.o)
  list(APPEND objects ${stem}.bpf.o)
endforeach()
add_executable(loader programs/loader.c)
target_link_libraries(loader PRIVATE PkgConfig::libbpf)
add_executable(work validate/bpf_cases/work.c)
add_executable(shop validate/bpf_cases/shop.cpp)
foreach(program loader shop work)
  target_compile_options(${program} PRIVATE -g -O1 -fno-builtin -fno-sanitize=all)
  target_link_options(${program} PRIVATE -no-pie -fno-sanitize=all)
  add_dependencies(guest_test ${program})
endforeach()
add_custom_target(guest_test_objects DEPENDS ${objects})
add_dependencies(guest_test guest_test_objects)

# Our own programs as another compiler and libc might leave them: with more instructions and more mappings.
set(workload ${PROJECT_SOURCE_DIR}/harness/workload)
add_executable(other_workload ${workload}/main.cpp ${workload}/system_calls.cpp)
target_compile_options(other_workload PRIVATE -O0 -fno-sanitize=all)
target_link_options(other_workload PRIVATE LINKER:--no-as-needed)
target_link_libraries(other_workload PRIVATE tracegate_workload benchmark::benchmark PkgConfig::libarchive)
add_executable(other_bare ${workload}/bare/loops.cpp ${workload}/bare/main.cpp)
runs_without_libc(other_bare -Os)
add_dependencies(guest_test other_bare other_workload)

add_executable(instrumented programs/instrumented.c)
target_compile_options(instrumented PRIVATE -fPIE -fno-sanitize=all)
target_link_options(instrumented PRIVATE -pie -fno-sanitize=all)
add_executable(attach_all programs/attach_all.cpp)
target_compile_options(attach_all PRIVATE -O0)
target_link_libraries(attach_all PRIVATE tracegate_scenario tracegate_tracer)
add_dependencies(guest_test attach_all instrumented)

add_executable(kill_runs live/kill_cases.cpp live/kill_runs.cpp live/machine_state.cpp)
target_link_libraries(kill_runs PRIVATE tracegate_sys)
add_dependencies(guest_test kill_runs)
