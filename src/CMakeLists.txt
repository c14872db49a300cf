pkg_check_modules(TEXT_DEPENDENCIES REQUIRED IMPORTED_TARGET libpcre2-8 libutf8proc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  file(GLOB avx2_sources CONFIGURE_DEPENDS kernels/x86/avx2*.c)
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
else()
  list(FILTER sources EXCLUDE REGEX "/kernels/x86/")
endif()
file(GLOB os_sources CONFIGURE_DEPENDS base/os/*.c)
set_source_files_properties(${os_sources} PROPERTIES COMPILE_DEFINITIONS "_GNU_SOURCE;_FILE_OFFSET_BITS=64")

add_library(hearth_objects OBJECT ${sources})
target_include_directories(hearth_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(hearth_objects PRIVATE HEARTH_BUILDING HEARTH_VERSION="${PROJECT_VERSION}")
target_link_libraries(hearth_objects PUBLIC PkgConfig::TEXT_DEPENDENCIES Threads::Threads m)

add_library(hearth STATIC)
target_link_libraries(hearth PUBLIC hearth_objects)
add_library(hearth_shared SHARED)
target_link_libraries(hearth_shared PRIVATE hearth_objects)
target_include_directories(hearth_shared INTERFACE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(hearth hearth_shared PROPERTIES
  OUTPUT_NAME hearth ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
