# Each test_NAME.c takes a provider's name, and runs once on every stand-in for a GPU.
set(devices "")
if(HEARTH_HAS_CUDA)
  add_library(cuda_stand_in SHARED EXCLUDE_FROM_ALL stand_in_driver.c stand_in_kernels.c stand_in_lanes.c)
  target_include_directories(cuda_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(cuda_stand_in SYSTEM PRIVATE ${generated}/include)
  target_compile_definitions(cuda_stand_in PRIVATE _GNU_SOURCE)
  # Sanitizers and shadow stacks cannot follow its fibres, and it checks every access itself.
  target_compile_options(cuda_stand_in PRIVATE -O2 -fno-sanitize=all -fcf-protection=none)
  target_link_libraries(cuda_stand_in PRIVATE m)
  set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/cuda-stand-in)
  set(cuda_discrete LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/cuda-stand-in)
  set(cuda_integrated ${cuda_discrete} HEARTH_STAND_IN=integrated)
  list(APPEND devices cuda_discrete cuda_integrated)
endif()

if(NOT HEARTH_TESTS)
  return()
endif()

# lavapipe is not built for sanitizers, which would report its own leaks.
file(GLOB lavapipe /usr/share/vulkan/icd.d/lvp_icd*.json)
if(HEARTH_HAS_VULKAN AND lavapipe AND NOT HEARTH_SANITIZE)
  list(GET lavapipe 0 lavapipe)
  set(vulkan_lavapipe VK_ICD_FILENAMES=${lavapipe} VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
      VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
  list(APPEND devices vulkan_lavapipe)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE test_ test_gpu_ name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  foreach(device ${devices})
    string(REGEX MATCH "^[a-z]+" provider ${device})
    add_test(NAME ${name}_${device} COMMAND ${name} ${provider})
    set_tests_properties(${name}_${device} PROPERTIES ENVIRONMENT "${${device}}"
                         FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
  endforeach()
endforeach()

if(HEARTH_HAS_CUDA)
  add_executable(test_gpu_choice choice.c)
  add_dependencies(test_gpu_choice cuda_stand_in)
  target_link_libraries(test_gpu_choice PRIVATE test_support)
  target_link_options(test_gpu_choice PRIVATE
                      LINKER:--wrap=hx_may_gain_from_gpu,--defsym=__wrap_hx_may_gain_from_gpu=pretend_gain)
  add_test(NAME test_gpu_choice COMMAND test_gpu_choice)
  set_tests_properties(test_gpu_choice PROPERTIES ENVIRONMENT "${cuda_discrete};VK_ICD_FILENAMES=none;${vulkan_lavapipe}")
endif()
