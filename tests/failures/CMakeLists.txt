# The linker sends these calls through faults.c. Some of the names are glibc's own.
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ stdlib.h HEARTH_HAS_GLIBC)
if(NOT HEARTH_HAS_GLIBC OR CMAKE_CROSSCOMPILING)
  return()
endif()

function(hearth_wrap target scope)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  target_link_options(${target} ${scope} ${ARGN})
endfunction()

add_library(faults OBJECT faults.c)
target_compile_definitions(faults PUBLIC _GNU_SOURCE)
hearth_wrap(faults INTERFACE calloc realloc free newlocale mmap64 munmap pcre2_jit_compile_8 pthread_create pthread_join
  open64 close opendir closedir readdir64 stat64 fstat64 read pread64 write pwrite64 fsync futimens linkat rename mkdir)

add_executable(test_failures sweep.c models.c loading.c generating.c computing.c)
target_link_libraries(test_failures PRIVATE faults test_support)
add_test(NAME test_failures COMMAND test_failures)

# The command's own objects, linked again, for tests/python/test_serve_failures.py.
if(TARGET hearth_command AND HEARTH_SERVER AND HEARTH_IMAGES)
  add_executable(hearth_failing remote_control.c $<TARGET_OBJECTS:hearth_command>)
  add_dependencies(hearth_failing hearth_command)
  pkg_check_modules(COMMAND_NEEDS REQUIRED IMPORTED_TARGET libmicrohttpd libedit libjpeg libpng)
  target_link_libraries(hearth_failing PRIVATE faults hearth_net hearth PkgConfig::COMMAND_NEEDS)
  hearth_wrap(hearth_failing PRIVATE MHD_create_response_from_callback MHD_add_response_header)
endif()
