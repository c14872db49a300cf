# Adds the GPU providers to hearth_objects. Their kernels are compiled for no CPU, so cross builds use the host's tools.
option(HEARTH_GPU "Build the GPU providers whose tools are installed" ON)
set(providers ${PROJECT_SOURCE_DIR}/src/providers)
set(without_drivers ${providers}/gpu/device.c ${providers}/gpu/left_out/share.c)
if(NOT HEARTH_GPU)
  target_sources(hearth_objects PRIVATE ${without_drivers})
  return()
endif()

set(generated ${PROJECT_BINARY_DIR}/gpu)
file(GLOB kernel_headers CONFIGURE_DEPENDS ${providers}/gpu/kernels/*.h)
file(READ ${providers}/gpu/device.h text)
string(REGEX MATCHALL "X\\([a-z]+, [a-z]+\\)" kernels "${text}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${providers}/gpu/device.h)

# Compiles each kernel from `source` with the command that follows, and adds the driver to the library.
function(hearth_add_driver driver source suffix)
  set(files "")
  file(MAKE_DIRECTORY ${generated}/${driver})
  foreach(kernel IN LISTS kernels)
    string(REGEX MATCH "([a-z]+), ([a-z]+)" kernel "${kernel}")
    set(file ${generated}/${driver}/${CMAKE_MATCH_1}.${suffix})
    add_custom_command(OUTPUT ${file}
      COMMAND ${ARGN} -I${PROJECT_SOURCE_DIR}/src -DKERNEL=run_${CMAKE_MATCH_1} -DKERNEL_NAME=hearth_${CMAKE_MATCH_1}
              -DARGUMENTS=hx_${CMAKE_MATCH_2}_arguments ${providers}/${driver}/${source} -o ${file}
      DEPENDS ${providers}/${driver}/${source} ${kernel_headers} VERBATIM)
    list(APPEND files ${file})
  endforeach()
  set(table ${generated}/${driver}/code.c)
  add_custom_command(OUTPUT ${table}
    COMMAND ${CMAKE_COMMAND} -DTABLE=hx_${driver}_code "-DFILES=${files}" -DOUTPUT=${table}
            -P ${PROJECT_SOURCE_DIR}/cmake/embed_kernels.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/embed_kernels.cmake VERBATIM)
  add_custom_target(hearth_${driver}_code DEPENDS ${table})
  add_dependencies(hearth_objects hearth_${driver}_code)
  set_source_files_properties(${table} TARGET_DIRECTORY hearth_objects PROPERTIES GENERATED ON)

  file(GLOB sources CONFIGURE_DEPENDS ${providers}/${driver}/*.c ${providers}/gpu/*.c)
  target_sources(hearth_objects PRIVATE ${sources} ${table})
  # The driver's headers are copied, so that a cross build sees nothing else of the host's.
  set_source_files_properties(${sources} TARGET_DIRECTORY hearth_objects PROPERTIES COMPILE_OPTIONS
                              "-isystem;${generated}/include")
  string(TOUPPER ${driver} name)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/api/drivers.c TARGET_DIRECTORY hearth_objects APPEND PROPERTY
               COMPILE_DEFINITIONS HEARTH_HAS_${name})
  set(HEARTH_HAS_${name} ON PARENT_SCOPE)
endfunction()

find_program(HEARTH_GLSLC glslc HINTS ENV VULKAN_SDK PATH_SUFFIXES bin NO_CMAKE_FIND_ROOT_PATH)
find_path(HEARTH_VULKAN_HEADERS vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATHS /usr PATH_SUFFIXES include
          NO_CMAKE_FIND_ROOT_PATH)
if(HEARTH_GLSLC AND HEARTH_VULKAN_HEADERS)
  file(GLOB headers ${HEARTH_VULKAN_HEADERS}/vulkan ${HEARTH_VULKAN_HEADERS}/vk_video)
  file(COPY ${headers} DESTINATION ${generated}/include FILES_MATCHING REGEX "(core|platform|video_.*)\\.h$")
  hearth_add_driver(vulkan kernel.comp spv ${HEARTH_GLSLC} --target-env=vulkan1.2 -O -Werror)
else()
  message(WARNING "Leaving out the vulkan provider: it needs glslc and Vulkan's headers")
endif()

find_program(HEARTH_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin NO_CMAKE_FIND_ROOT_PATH)
if(HEARTH_NVCC)
  get_filename_component(toolkit ${HEARTH_NVCC}/../.. ABSOLUTE)
  find_file(HEARTH_CUDA_HEADER cuda.h HINTS ${toolkit} PATH_SUFFIXES include NO_CMAKE_FIND_ROOT_PATH)
  # PTX for the oldest GPU that the toolkit knows runs on every later one.
  execute_process(COMMAND ${HEARTH_NVCC} --list-gpu-arch OUTPUT_VARIABLE capabilities)
  string(REGEX MATCHALL "[0-9]+" capabilities "${capabilities}")
  list(SORT capabilities COMPARE NATURAL)
endif()
if(HEARTH_CUDA_HEADER AND capabilities)
  list(GET capabilities 0 capability)
  file(COPY ${HEARTH_CUDA_HEADER} DESTINATION ${generated}/include FOLLOW_SYMLINK_CHAIN)
  hearth_add_driver(cuda kernel.cu ptx ${HEARTH_NVCC} -ptx -arch=compute_${capability} -Wno-deprecated-gpu-targets)
  set_property(SOURCE ${providers}/cuda/driver.c TARGET_DIRECTORY hearth_objects PROPERTY COMPILE_DEFINITIONS
               HEARTH_CUDA_CAPABILITY=${capability})
else()
  message(STATUS "Leaving out the cuda provider: it needs nvcc")
endif()

if(NOT HEARTH_HAS_VULKAN AND NOT HEARTH_HAS_CUDA)
  target_sources(hearth_objects PRIVATE ${without_drivers})
elseif(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING)
  enable_testing()
  add_subdirectory(tests/gpu)
endif()
