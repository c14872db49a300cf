pkg_check_modules(TEXT_DEPENDENCIES REQUIRED IMPORTED_TARGET libpcre2-8 libutf8proc)
find_path(NANOPB_HEADERS pb_decode.h PATH_SUFFIXES nanopb REQUIRED)
find_library(NANOPB_LIBRARY protobuf-nanopb REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  file(GLOB avx2_sources CONFIGURE_DEPENDS kernels/x86/avx2*.c)
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
  file(GLOB avx512_sources CONFIGURE_DEPENDS kernels/x86/avx512*.c)
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS
    "-mavx2;-mfma;-mf16c;-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mavx512vnni")
else()
  list(FILTER sources EXCLUDE REGEX "/kernels/x86/")
endif()
file(GLOB os_sources CONFIGURE_DEPENDS base/os/*.c)
set_source_files_properties(${os_sources} PROPERTIES COMPILE_DEFINITIONS "_GNU_SOURCE;_FILE_OFFSET_BITS=64")

add_library(hearth_objects OBJECT ${sources})
target_include_directories(hearth_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(hearth_objects SYSTEM PRIVATE ${NANOPB_HEADERS})
target_compile_definitions(hearth_objects PRIVATE HEARTH_BUILDING HEARTH_VERSION="${PROJECT_VERSION}")
target_link_libraries(hearth_objects PUBLIC PkgConfig::TEXT_DEPENDENCIES ${NANOPB_LIBRARY} Threads::Threads m)

add_library(hearth STATIC)
target_link_libraries(hearth PUBLIC hearth_objects)
add_library(hearth_shared SHARED)
target_link_libraries(hearth_shared PRIVATE hearth_objects)
# nanopb comes as a static library, whose symbols are not ours to export.
target_link_options(hearth_shared PRIVATE LINKER:--exclude-libs,ALL)
target_include_directories(hearth_shared INTERFACE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(hearth hearth_shared PROPERTIES
  OUTPUT_NAME hearth ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
