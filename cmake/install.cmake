# `cmake --install`. What it installs names no absolute path of its own, so the prefix may be moved.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, within the prefix")
include(GNUInstallDirs)

set(libraries hearth)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.h)
if(TARGET hearth_net)
  list(APPEND libraries hearth_net)
  set_target_properties(hearth_net_shared PROPERTIES INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin,iOS>,@loader_path,$ORIGIN>)
else()
  list(FILTER headers EXCLUDE REGEX "/hearth_net\\.h$")
endif()

install(FILES ${headers} TYPE INCLUDE COMPONENT development)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC COMPONENT libraries)
foreach(library ${libraries})
  install(TARGETS ${library}_shared RUNTIME COMPONENT libraries ARCHIVE COMPONENT development
    LIBRARY COMPONENT libraries NAMELINK_COMPONENT development)
  install(TARGETS ${library} ARCHIVE COMPONENT static)
endforeach()
if(TARGET hearth_command)
  install(TARGETS hearth_command RUNTIME COMPONENT command)
endif()
