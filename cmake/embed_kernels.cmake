# Writes compiled kernels as a table of hx_gpu_code. Run with -DTABLE=<name> -DFILES=<paths> -DOUTPUT=<file.c> -P.
set(arrays "")
set(rows "")
foreach(path IN LISTS FILES)
  get_filename_component(name "${path}" NAME_WE)
  file(READ "${path}" bytes HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
  string(APPEND arrays "static _Alignas(4) const unsigned char ${name}_code[] = \"${bytes}\";\n")
  string(APPEND rows "    {\"hearth_${name}\", ${name}_code, sizeof ${name}_code - 1},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"providers/gpu/device.h\"\n\n#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n"
                       "${arrays}\nconst hx_gpu_code ${TABLE}[] = {\n${rows}};\n")
