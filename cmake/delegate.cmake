# Adds the ort:NAME providers to hearth_objects. They need ONNX Runtime's header, and never link its library.
option(HEARTH_DELEGATE "Build the providers that hand models to ONNX Runtime" ON)

set(delegate_folder ${PROJECT_SOURCE_DIR}/src/delegate)
set(delegate_sources ${delegate_folder}/entry.c ${delegate_folder}/absent.c)
if(HEARTH_DELEGATE)
  find_path(ONNXRUNTIME_HEADERS onnxruntime_c_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session)
endif()
if(HEARTH_DELEGATE AND ONNXRUNTIME_HEADERS)
  file(STRINGS ${ONNXRUNTIME_HEADERS}/onnxruntime_c_api.h ort_version REGEX "^#define ORT_API_VERSION ")
  string(REGEX MATCH "[0-9]+" ort_version "${ort_version}")
  if(ort_version GREATER_EQUAL 18)
    file(GLOB delegate_sources CONFIGURE_DEPENDS ${delegate_folder}/*.c)
    list(REMOVE_ITEM delegate_sources ${delegate_folder}/absent.c)
    # After the system's folders, since it may be one of them or hold other packages' headers.
    set_property(SOURCE ${delegate_sources} TARGET_DIRECTORY hearth_objects APPEND
                 PROPERTY COMPILE_OPTIONS -idirafter${ONNXRUNTIME_HEADERS})
  else()
    message(WARNING "The ort:NAME providers are left out: ${ONNXRUNTIME_HEADERS} is older than ONNX Runtime 1.18")
  endif()
elseif(HEARTH_DELEGATE)
  message(STATUS "The ort:NAME providers are left out: onnxruntime_c_api.h was not found")
endif()
target_sources(hearth_objects PRIVATE ${delegate_sources})
