pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC _GNU_SOURCE SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
target_link_libraries(test_support PUBLIC hearth PkgConfig::CMOCKA)

# Each test_NAME.c is one program.
file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_options(test_no_memory PRIVATE "LINKER:--wrap=calloc,--wrap=realloc")
target_link_libraries(test_hub PRIVATE hearth_net)
target_link_libraries(test_service PRIVATE hearth_net)

# test_kernel_NAME_LEVEL has that level's kernels built through SIMDe, which the linker takes before the library's.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(level avxvnni avx512)
    file(GLOB level_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/kernels/x86/${level}*.c)
    add_library(simde_${level} OBJECT EXCLUDE_FROM_ALL ${level_sources})
    target_include_directories(simde_${level} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
    target_compile_options(simde_${level} PRIVATE -mavx2 -mfma -mf16c -O0 -Wno-psabi
      -include ${CMAKE_CURRENT_SOURCE_DIR}/support/emulated_avx512.h)
    set_target_properties(simde_${level} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    foreach(name integers levels products rows)
      set(test test_kernel_${name}_${level})
      add_executable(${test} EXCLUDE_FROM_ALL test_kernel_${name}.c)
      target_link_libraries(${test} PRIVATE simde_${level} test_support)
      target_link_options(${test} PRIVATE
        LINKER:--wrap=hx_cpu_has_${level},--defsym=__wrap_hx_cpu_has_${level}=hx_cpu_has_avx2)
      set_target_properties(${test} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endforeach()
  endforeach()
endif()
