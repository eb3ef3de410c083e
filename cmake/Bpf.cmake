find_program(BPF_CLANG NAMES clang REQUIRED)
find_program(BPFTOOL NAMES bpftool HINTS /usr/sbin /sbin REQUIRED)

# bpf_object(SOURCE OUTPUT): compiles one BPF program.
function(bpf_object source output)
  set(includes /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} ${libbpf_INCLUDE_DIRS})
  list(TRANSFORM includes PREPEND "-idirafter")
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${BPF_CLANG} -target bpf -O2 -g -Wall -Werror ${includes} -MD -MF ${output}.d
            -c ${source} -o ${output}
    DEPENDS ${source}
    DEPFILE ${output}.d
    VERBATIM)
endfunction()

# bpf_skeleton(TARGET STEM): lets TARGET include STEM.skel.h, which embeds probes/STEM.bpf.c, and STEM.h.
function(bpf_skeleton target stem)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/skeletons)
  file(MAKE_DIRECTORY ${folder})
  bpf_object(${PROJECT_SOURCE_DIR}/probes/${stem}.bpf.c ${folder}/${stem}.full.o)
  add_custom_command(
    OUTPUT ${folder}/${stem}.skel.h
    # Linking drops the DWARF and keeps the BTF.
    COMMAND ${BPFTOOL} gen object ${stem}.bpf.o ${stem}.full.o
    COMMAND ${BPFTOOL} gen skeleton ${stem}.bpf.o > ${stem}.skel.h
    DEPENDS ${folder}/${stem}.full.o
    WORKING_DIRECTORY ${folder}
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}/${stem}.skel.h)
  target_include_directories(${target} SYSTEM PRIVATE ${folder} ${PROJECT_SOURCE_DIR}/probes)
endfunction()
