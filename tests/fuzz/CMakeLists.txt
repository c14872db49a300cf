option(HEARTH_FUZZ "Build the fuzzers with libFuzzer (needs clang)" OFF)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT TARGET hearth_command
   OR NOT (HEARTH_NET AND HEARTH_SERVER AND HEARTH_IMAGES))
  return()
endif()

# The command's own objects hold the server, and the readers of rows and tensors.
pkg_check_modules(COMMAND_DEPENDENCIES REQUIRED IMPORTED_TARGET libedit libjpeg libpng libmicrohttpd)
add_library(command_parts STATIC EXCLUDE_FROM_ALL "$<FILTER:$<TARGET_OBJECTS:hearth_command>,EXCLUDE,/main\\.c>")
set_target_properties(command_parts PROPERTIES LINKER_LANGUAGE C)
add_dependencies(command_parts hearth_command)
target_include_directories(command_parts INTERFACE ${PROJECT_SOURCE_DIR}/app ${PROJECT_SOURCE_DIR}/net)
target_link_libraries(command_parts INTERFACE hearth_net PkgConfig::COMMAND_DEPENDENCIES)

file(GLOB sources CONFIGURE_DEPENDS *.c fuzzers/*.c)
list(FILTER sources EXCLUDE REGEX "/(replay|libfuzzer)\\.c$")
add_library(fuzzers OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(fuzzers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(fuzzers PRIVATE SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
target_link_libraries(fuzzers PUBLIC command_parts test_support)
foreach(function arena_alloc arena_copy arena_strndup pages_alloc pages_free mapping_open mapping_close
                 execution_run_nodes http_send hub_wait)
  target_link_options(fuzzers INTERFACE LINKER:--wrap=hx_${function})
endforeach()
foreach(function curl_easy_setopt curl_easy_getinfo curl_multi_perform curl_multi_info_read fsync)
  target_link_options(fuzzers INTERFACE LINKER:--wrap=${function})
endforeach()

add_executable(fuzz_replay EXCLUDE_FROM_ALL replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzzers)
if(HEARTH_SANITIZE MATCHES "address")
  set_target_properties(fuzz_replay PROPERTIES EXCLUDE_FROM_ALL OFF)
  file(GLOB seed_files CONFIGURE_DEPENDS seeds/*.txt)
  foreach(file ${seed_files})
    get_filename_component(name ${file} NAME_WE)
    add_test(NAME fuzz_${name} COMMAND fuzz_replay ${name})
  endforeach()
endif()

add_executable(fuzz EXCLUDE_FROM_ALL libfuzzer.c)
target_link_libraries(fuzz PRIVATE fuzzers)
if(HEARTH_FUZZ)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  # Unlike gcc's, clang's check of pointers refuses NULL + 0, which is how empty arrays end.
  foreach(target hearth_objects hearth_net_objects hearth_command)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
  endforeach()
  target_compile_options(fuzzers PRIVATE -fno-sanitize=pointer-overflow)
  # No input steers them but by its sizes, and tracing their loops would take most of the time.
  file(GLOB_RECURSE kernel_sources ${PROJECT_SOURCE_DIR}/src/kernels/*.c)
  set_property(SOURCE ${kernel_sources} TARGET_DIRECTORY hearth_objects APPEND
               PROPERTY COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
  # With clang's sanitizers each takes minutes to compile. The plain kernels get the same sizes.
  list(FILTER kernel_sources INCLUDE REGEX "/(x86|arm)/")
  set_property(SOURCE ${kernel_sources} TARGET_DIRECTORY hearth_objects APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
endif()
