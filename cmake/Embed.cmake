# embed_text(TARGET FILE): lets TARGET include the file's text, as a string literal, by its name and ".inc".
function(embed_text target file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  get_filename_component(name ${file} NAME)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# embed_bytes(TARGET NAME FILE): the same for a binary file, as NAME.inc. The literal may hold zeros.
function(embed_bytes target name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "\"@escaped@\"" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# embed_folder(TARGET FOLDER): FOLDER.inc has an entry {"name", "text"} for each TOML file of that top folder.
function(embed_folder target folder)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.toml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME_WE)
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${folder}.inc CONTENT "@entries@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# embed_templates(TARGET NAME ...): compiles files of reports/templates/ into TARGET, for report/templates.h.
function(embed_templates target)
  set(files ${ARGN})
  list(TRANSFORM files PREPEND ${PROJECT_SOURCE_DIR}/reports/templates/)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded_templates.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding the report templates"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

# The build runs this file as a script, to write that source.
if(CMAKE_SCRIPT_MODE_FILE)
  set(entries "")
  foreach(file IN LISTS FILES)
    get_filename_component(name ${file} NAME)
    file(READ ${file} text)
    string(SHA256 hash "${text}")
    string(APPEND entries "      {\"${name}\", R\"template(${text})template\", \"${hash}\"},\n")
  endforeach()
  file(WRITE ${OUTPUT} "#include \"report/templates.h\"

#include <array>

std::span<const tracegate::TemplateFile> tracegate::template_files() {
  static constexpr auto files = std::to_array<TemplateFile>({
${entries}  });
  return files;
}
")
endif()
