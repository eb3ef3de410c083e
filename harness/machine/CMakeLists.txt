tracegate_library(machine
  SOURCES price_fit.cpp profile_file.cpp
  USES arch toml)
embed_folder(tracegate_machine machines)
