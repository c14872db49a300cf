/* A file's type, such as Q4_K_M, names a mixture of encodings. The mixtures are llama.cpp's, so sizes compare. */
#ifndef HX_CONVERT_RECIPE_H
#define HX_CONVERT_RECIPE_H

#include "convert/plan.h"

typedef struct hx_file_type {
    const char *name;
    hx_type usual;
    uint32_t number; /* general.file_type */
    bool is_mixed;   /* the matrices that suffer most get Q6_K in some layers */
} hx_file_type;

hearth_error *hx_file_type_named(const char *name, const hx_file_type **type);
/* Sets each tensor's type. */
void hx_apply_file_type(const hx_file_type *type, hx_gguf_plan *plan);

#endif
