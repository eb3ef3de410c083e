# Apart from the rest, whose libraries a remote machine would otherwise have to be sent.
tracegate_library(live
  SOURCES reply_reader.cpp live/disturbances.cpp live/host.cpp remote/frames.cpp
  USES tracefs)
tracegate_program(tracegate-relay SOURCES remote/relay.cpp PRIVATE tracegate_live Threads::Threads)
tracegate_travels(tracegate-relay)

tracegate_library(target
  SOURCES bundle.cpp loader.cpp python.cpp userland.cpp guest/code_names.cpp guest/counted_events.cpp guest/counted_profile.cpp guest/counted_sharing.cpp guest/plugin_counts.cpp guest/plugin_records.cpp guest/gdb_stub.cpp guest/guest.cpp
          guest/qemu.cpp guest/qmp.cpp guest/snapshot.cpp guest/variables.cpp remote/carried_files.cpp
          remote/connection.cpp remote/remote.cpp
  USES decoder kernel live
  PRIVATE Threads::Threads nlohmann_json::nlohmann_json)
