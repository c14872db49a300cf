pkg_check_modules(NET_DEPENDENCIES REQUIRED IMPORTED_TARGET libcurl>=7.66 libcrypto)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
hearth_keep_system_sources(sources)
set_source_files_properties(system.c PROPERTIES COMPILE_DEFINITIONS "_GNU_SOURCE;_FILE_OFFSET_BITS=64")

add_library(hearth_net_objects OBJECT ${sources})
target_include_directories(hearth_net_objects PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(hearth_net_objects PRIVATE hearth_objects PkgConfig::NET_DEPENDENCIES)

hearth_add_libraries(hearth_net hearth_net_objects ${PROJECT_SOURCE_DIR}/include/hearth_net.h)
target_link_libraries(hearth_net PUBLIC hearth)
# The helpers come first. Some define public functions too, which Windows would otherwise find twice.
target_link_libraries(hearth_net_shared PRIVATE hearth_helpers PUBLIC hearth_shared)
