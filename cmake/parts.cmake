# The parts that a build may leave out. Those of the providers are in gpu.cmake and delegate.cmake.
option(HEARTH_NET "Download models and ask remote ones (needs libcurl and libcrypto)" ON)
option(HEARTH_SERVER "Build hearth serve (needs libmicrohttpd)" ON)
option(HEARTH_IMAGES "Let the command decode images (needs libjpeg and libpng)" ON)
option(HEARTH_SMALL "For boards: leave out every optional part, and compile all but the model's arithmetic for size" OFF)

if(HEARTH_SMALL)
  foreach(part NET SERVER IMAGES GPU DELEGATE)
    set(HEARTH_${part} OFF)
  endforeach()
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_compile_options(-fno-asynchronous-unwind-tables -fno-unwind-tables)
  endif()
  add_link_options($<IF:$<PLATFORM_ID:Darwin,iOS>,LINKER:-dead_strip,LINKER:--gc-sections>)
endif()

# In a small build, compiles these files for size.
function(hearth_prefer_size)
  if(HEARTH_SMALL)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -Os -ffunction-sections -fdata-sections)
  endif()
endfunction()

# In the list `sources`, puts the file `stand_in` in place of those that match `pattern`.
macro(hearth_leave_out pattern stand_in)
  list(FILTER sources EXCLUDE REGEX "${pattern}")
  list(APPEND sources ${stand_in})
endmacro()
