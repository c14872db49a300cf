# `cmake --install`. What it installs names no absolute path of its own, so the prefix may be moved.
# The components are libraries, development, static, command and manuals.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, within the prefix")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(made ${PROJECT_BINARY_DIR}/to_install)
file(RELATIVE_PATH prefix_to_libraries ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_programs ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH prefix_to_headers ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix ${pkgconfig_to_prefix})
set(package_to_prefix ../${pkgconfig_to_prefix})

# Installs a library and its pkg-config file, and adds its lines of the CMake package to `imports`. It is built on the
# library `requires`, if any. The flags that follow are what linking it statically needs. They are given as flags
# because pkg-config would fail every user who lacks a privately required package's own file.
function(hearth_install_library library name description requires)
  install(TARGETS ${library}_shared RUNTIME COMPONENT libraries ARCHIVE COMPONENT development
    LIBRARY COMPONENT libraries NAMELINK_COMPONENT development)
  install(TARGETS ${library} ARCHIVE COMPONENT static)

  set(private_flags ${ARGN})
  foreach(folder ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
    list(REMOVE_ITEM private_flags -L${folder})
  endforeach()
  list(JOIN private_flags " " private_flags)
  configure_file(${PROJECT_SOURCE_DIR}/packaging/library.pc.in ${made}/${library}.pc @ONLY)
  install(FILES ${made}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

  if(WIN32)
    set(files "${prefix_to_programs}/$<TARGET_FILE_NAME:${library}_shared>")
    string(APPEND files " ${prefix_to_libraries}/$<TARGET_LINKER_FILE_NAME:${library}_shared>")
  else()
    set(files "${prefix_to_libraries}/$<TARGET_SONAME_FILE_NAME:${library}_shared> \"\"")
  endif()
  if(requires)
    set(shared_base " hearth::${requires}")
    set(static_base " hearth::${requires}_static")
  endif()
  string(APPEND imports "_hearth_import(${name} SHARED ${files}${shared_base})\n"
    "_hearth_import(${name}_static STATIC ${prefix_to_libraries}/$<TARGET_FILE_NAME:${library}> \"\""
    "${static_base} ${private_flags})\n")
  set(imports "${imports}" PARENT_SCOPE)
endfunction()

get_target_property(system_flags hearth_system INTERFACE_LINK_LIBRARIES)
if(NOT system_flags)
  set(system_flags "")
endif()
list(TRANSFORM system_flags REPLACE "^Threads::Threads$" -pthread)
list(TRANSFORM system_flags PREPEND -l REGEX "^[A-Za-z0-9_]+$")

set(imports "")
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.h)
hearth_install_library(hearth hearth "Runs AI models on this device" "" ${TEXT_DEPENDENCIES_LDFLAGS} ${system_flags})
if(TARGET hearth_net)
  set_target_properties(hearth_net_shared PROPERTIES INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin,iOS>,@loader_path,$ORIGIN>)
  set(net_flags "")
  if(HEARTH_NET)
    set(net_flags ${NET_DEPENDENCIES_LDFLAGS})
  endif()
  hearth_install_library(hearth_net net "Hearth's hub client and text service" hearth ${net_flags})
else()
  list(FILTER headers EXCLUDE REGEX "/hearth_net\\.h$")
endif()
install(FILES ${headers} TYPE INCLUDE COMPONENT development)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC COMPONENT libraries)

file(READ ${PROJECT_SOURCE_DIR}/packaging/hearth-config.cmake.in package)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS packaging/hearth-config.cmake.in)
string(CONFIGURE "${package}" package @ONLY)
file(GENERATE OUTPUT ${made}/hearth-config.cmake CONTENT "${package}")
write_basic_package_version_file(${made}/hearth-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${made}/hearth-config.cmake ${made}/hearth-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/hearth COMPONENT development)

if(TARGET hearth_command)
  install(TARGETS hearth_command RUNTIME COMPONENT command)
endif()

if(TARGET hearth_command AND UNIX AND NOT CMAKE_CROSSCOMPILING)
  set(share ${CMAKE_INSTALL_DATADIR})
  set(help ${PROJECT_BINARY_DIR}/app/help)
  install(FILES ${help}.man DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 RENAME hearth.1 COMPONENT manuals)
  install(FILES ${help}.bash DESTINATION ${share}/bash-completion/completions RENAME hearth COMPONENT manuals)
  install(FILES ${help}.zsh DESTINATION ${share}/zsh/site-functions RENAME _hearth COMPONENT manuals)
  install(FILES ${help}.fish DESTINATION ${share}/fish/vendor_completions.d RENAME hearth.fish COMPONENT manuals)
endif()
