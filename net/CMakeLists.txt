pkg_check_modules(NET_DEPENDENCIES REQUIRED IMPORTED_TARGET libcurl>=7.66 libcrypto)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
hearth_keep_system_sources(sources)
set_source_files_properties(system.c PROPERTIES COMPILE_DEFINITIONS "_GNU_SOURCE;_FILE_OFFSET_BITS=64")

add_library(hearth_net STATIC ${sources})
target_include_directories(hearth_net PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(hearth_net PRIVATE HEARTH_BUILDING)
target_link_libraries(hearth_net PUBLIC hearth PRIVATE PkgConfig::NET_DEPENDENCIES)
set_target_properties(hearth_net PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
