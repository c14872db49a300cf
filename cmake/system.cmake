# What differs between operating systems.

# The suffixes of the source files that this system takes, besides the files that have none.
if(WIN32)
  set(HEARTH_SYSTEM_SUFFIXES windows)
elseif(APPLE)
  set(HEARTH_SYSTEM_SUFFIXES posix apple)
elseif(ANDROID)
  set(HEARTH_SYSTEM_SUFFIXES posix linux android)
else()
  set(HEARTH_SYSTEM_SUFFIXES posix linux)
endif()

if(MSVC)
  message(FATAL_ERROR "Hearth needs GNU C. On Windows, build it with MinGW-w64: see docs/platforms.md")
endif()

# What the library links on this system.
add_library(hearth_system INTERFACE)
if(WIN32)
  target_link_libraries(hearth_system INTERFACE bcrypt advapi32)
  # Windows 10, and C99's printf and strtod whichever C runtime is linked.
  add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN __USE_MINGW_ANSI_STDIO=1)
  # See src/base/os/float_mode_windows.c.
  add_compile_definitions(fesetenv=hx_set_float_environment)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # Windows aligns the stack to 16 bytes, but GCC spills wider vectors as if it were to their size (its bug 54412).
    add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wa,-muse-unaligned-vector-move>)
    add_link_options(-static-libgcc)
  endif()
  # The main thread's stack, as HX_THREAD_STACK_SIZE.
  add_link_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--stack,8388608>)
  set(CMAKE_SHARED_LIBRARY_PREFIX "")
else()
  target_link_libraries(hearth_system INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})
endif()

# Drops from the list of that name the files that are for other systems, which their suffix tells. Those that call the
# system may see all of its interface.
function(hearth_keep_system_sources list_name)
  set(others posix linux windows apple android)
  list(REMOVE_ITEM others ${HEARTH_SYSTEM_SUFFIXES})
  list(JOIN others | others)
  list(FILTER ${list_name} EXCLUDE REGEX "_(${others})\\.c$")
  set(${list_name} ${${list_name}} PARENT_SCOPE)

  list(FILTER ${list_name} INCLUDE REGEX "(_posix|_linux|_android|/server/system|/server/bell)\\.c$")
  if(${list_name} AND NOT WIN32)
    set_property(SOURCE ${${list_name}} APPEND PROPERTY COMPILE_DEFINITIONS _GNU_SOURCE _FILE_OFFSET_BITS=64)
  endif()
endfunction()

# Gives the command what it needs on this system alone.
function(hearth_link_command_system target)
  if(WIN32)
    target_link_libraries(${target} PRIVATE shell32 ws2_32)
  elseif(APPLE)
    target_link_libraries(${target} PRIVATE edit)
  else()
    pkg_check_modules(LINE_EDITOR REQUIRED IMPORTED_TARGET libedit)
    target_link_libraries(${target} PRIVATE PkgConfig::LINE_EDITOR)
  endif()
endfunction()
