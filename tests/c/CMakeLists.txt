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
