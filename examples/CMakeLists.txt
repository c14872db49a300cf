# Each example is one program that needs only the public headers, and lands in the build folder's examples/.
file(GLOB example_sources CONFIGURE_DEPENDS *.c)
foreach(source ${example_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE $<IF:$<STREQUAL:${name},service>,hearth_net_shared,hearth_shared>)
endforeach()
