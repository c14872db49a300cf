# What differs between operating systems.

# What the library links on this system.
add_library(hearth_system INTERFACE)
target_link_libraries(hearth_system INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})

# Drops from the list of that name the files that are for other systems, which their suffix tells.
function(hearth_keep_system_sources list_name)
  list(FILTER ${list_name} EXCLUDE REGEX "_(windows|apple|android)\\.c$")
  set(${list_name} ${${list_name}} PARENT_SCOPE)
endfunction()

# Gives the command what it needs on this system alone.
function(hearth_link_command_system target)
  pkg_check_modules(LINE_EDITOR REQUIRED IMPORTED_TARGET libedit)
  target_link_libraries(${target} PRIVATE PkgConfig::LINE_EDITOR)
endfunction()
