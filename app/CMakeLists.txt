file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.c images/*.c server/*.c)
hearth_keep_system_sources(sources)
set(dependencies "")
if(HEARTH_IMAGES)
  pkg_check_modules(IMAGE_DECODERS REQUIRED IMPORTED_TARGET libjpeg libpng)
  list(APPEND dependencies PkgConfig::IMAGE_DECODERS)
else()
  hearth_leave_out("/app/images/(jpeg|png)\\.c$" left_out/decoders.c)
endif()
if(HEARTH_SERVER)
  pkg_check_modules(HTTP_SERVER REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
  list(APPEND dependencies PkgConfig::HTTP_SERVER)
  list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)
else()
  hearth_leave_out("/app/(server/|cli/serving\\.c$)" left_out/serving.c)
endif()
hearth_prefer_size(${sources})

file(GLOB page_files CONFIGURE_DEPENDS web/*.html web/*.css web/*.js web/*.svg)
add_custom_command(
  OUTPUT page_files.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${page_files}" -DOUTPUT=page_files.c -P ${CMAKE_CURRENT_SOURCE_DIR}/web/embed.cmake
  DEPENDS web/embed.cmake ${page_files}
  VERBATIM)

add_executable(hearth_command ${sources})
target_include_directories(hearth_command PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(hearth_command PRIVATE hearth_net hearth ${dependencies})
hearth_link_command_system(hearth_command)
set_target_properties(hearth_command PROPERTIES OUTPUT_NAME hearth RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The command prints its own man page and completions, so a cross-build has none.
if(UNIX AND NOT CMAKE_CROSSCOMPILING)
  foreach(format man bash zsh fish)
    add_custom_command(TARGET hearth_command POST_BUILD COMMAND hearth_command help --format ${format} > help.${format})
  endforeach()
endif()
