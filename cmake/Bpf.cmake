find_program(BPF_CLANG NAMES clang REQUIRED)

# bpf_object(SOURCE OUTPUT): compiles one BPF program. The instruction set is pinned, because the default of
# Clang 20 and later has atomics that Linux before 5.12 rejects, and another set would also cost differently.
function(bpf_object source output)
  set(includes ${SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE} ${libbpf_INCLUDE_DIRS})
  list(TRANSFORM includes PREPEND "-idirafter")
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v1 -O2 -g -Wall -Werror ${includes} -MD -MF ${output}.d
            -c ${source} -o ${output}
    DEPENDS ${source}
    DEPFILE ${output}.d
    VERBATIM)
endfunction()

if(CMAKE_CROSSCOMPILING)
  add_executable(link_bpf IMPORTED)
  set_target_properties(link_bpf PROPERTIES IMPORTED_LOCATION ${LINK_BPF})
else()
  add_executable(link_bpf ${CMAKE_CURRENT_LIST_DIR}/link_bpf.cpp)
  target_compile_options(link_bpf PRIVATE -fno-sanitize=all)
  target_link_libraries(link_bpf PRIVATE PkgConfig::libbpf -fno-sanitize=all)
endif()

# embed_bpf(TARGET STEM): lets TARGET include probes/STEM.h, and STEM.bpf.inc, which lists the bytes of
# probes/STEM.bpf.c as an object.
function(embed_bpf target stem)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/objects)
  file(MAKE_DIRECTORY ${folder})
  bpf_object(${PROJECT_SOURCE_DIR}/probes/${stem}.bpf.c ${folder}/${stem}.full.o)
  add_custom_command(
    OUTPUT ${folder}/${stem}.bpf.inc
    BYPRODUCTS ${folder}/${stem}.bpf.o
    COMMAND link_bpf ${stem}.full.o ${stem}.bpf.o ${stem}.bpf.inc
    DEPENDS link_bpf ${folder}/${stem}.full.o
    WORKING_DIRECTORY ${folder}
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}/${stem}.bpf.inc)
  target_include_directories(${target} SYSTEM PRIVATE ${folder} ${PROJECT_SOURCE_DIR}/probes)
endfunction()
