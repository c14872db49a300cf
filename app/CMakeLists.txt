pkg_check_modules(LINE_EDITOR REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(IMAGE_DECODERS REQUIRED IMPORTED_TARGET libjpeg libpng)
pkg_check_modules(HTTP_SERVER REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.c images/*.c server/*.c)
set_source_files_properties(cli/system.c PROPERTIES COMPILE_DEFINITIONS _DEFAULT_SOURCE)
set_source_files_properties(server/system.c PROPERTIES COMPILE_DEFINITIONS _GNU_SOURCE)

add_executable(hearth_command ${sources})
target_include_directories(hearth_command PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(hearth_command PRIVATE hearth_net hearth PkgConfig::LINE_EDITOR PkgConfig::IMAGE_DECODERS
                                             PkgConfig::HTTP_SERVER)
set_target_properties(hearth_command PROPERTIES OUTPUT_NAME hearth RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
