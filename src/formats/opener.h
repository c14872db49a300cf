/* What the code that opens each format's files shares. */
#ifndef HX_FORMATS_OPENER_H
#define HX_FORMATS_OPENER_H

#include "formats/model_files.h"

typedef struct hx_opener {
    hx_model_files *files;
    hx_mapping_mode mode;
    size_t mapping_capacity;
    hx_arena scratch;
} hx_opener;

/* Maps a file as the last of the model's, and adds its identity to the fingerprint. */
hearth_error *hx_opener_map(hx_opener *open, const char *path);
/* Refuses anything but a regular file, in words for one of several. `path` is NULL if making it ran out of memory. */
hearth_error *hx_opener_check_part(const char *path);
/* Reads a JSON file in the model's folder. Leaves `object` NULL if there is no such file. */
hearth_error *hx_opener_read_object(hx_opener *open, hx_arena *arena, const char *name, const hx_json **object);
/* Whether a name from a model's files stays inside its folder. Links may lead anywhere, as the hub's do. */
bool hx_opener_is_inside(hx_string name);
/* Refuses any other, which the file `source` in `folder` gave. */
hearth_error *hx_opener_check_name(hx_string name, const char *source, const char *folder);

/* `path` is an ONNX file or a genai_config.json. */
hearth_error *hx_open_onnx(hx_opener *open, const char *path);

#endif
