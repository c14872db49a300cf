/* Which of a folder's files make up its model. */
#ifndef HX_FORMATS_FOLDER_H
#define HX_FORMATS_FOLDER_H

#include "base/arena.h"
#include "base/text.h"

#define HX_SHARD_INDEX "model.safetensors.index.json"
#define HX_GENAI_CONFIG "genai_config.json"
#define HX_ADAPTER_CONFIG "adapter_config.json"

/* A path of the form NAME-00002-of-00005.SUFFIX, taken apart. `count` is 0 for any other. */
typedef struct hx_part_name {
    hx_string before, after;
    size_t count;
} hx_part_name;

hx_part_name hx_part_name_of(const char *path);
/* `index` counts from 0. NULL without memory. */
const char *hx_part_path(hx_arena *arena, const hx_part_name *name, size_t index);

/* Finds the path of a weight file of the folder's one model, or of its HX_SHARD_INDEX or HX_GENAI_CONFIG. Otherwise it
 * says what the folder holds instead. */
hearth_error *hx_folder_find_model(hx_arena *arena, const char *folder, const char **path);

#endif
