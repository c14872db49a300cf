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

# test_kernel_NAME_simde has the AVX-512 kernels built through SIMDe, which the linker takes before the library's.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  file(GLOB avx512_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/kernels/x86/avx512*.c)
  add_library(avx512_simde OBJECT EXCLUDE_FROM_ALL ${avx512_sources})
  target_include_directories(avx512_simde PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(avx512_simde PRIVATE -mavx2 -mfma -mf16c -O0 -Wno-psabi
    -include ${CMAKE_CURRENT_SOURCE_DIR}/support/emulated_avx512.h)
  set_target_properties(avx512_simde PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  foreach(name integers levels products rows)
    add_executable(test_kernel_${name}_simde EXCLUDE_FROM_ALL test_kernel_${name}.c)
    target_link_libraries(test_kernel_${name}_simde PRIVATE avx512_simde test_support)
    target_link_options(test_kernel_${name}_simde PRIVATE
      LINKER:--wrap=hx_cpu_has_avx512,--defsym=__wrap_hx_cpu_has_avx512=hx_cpu_has_avx2)
    set_target_properties(test_kernel_${name}_simde PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endforeach()
endif()
