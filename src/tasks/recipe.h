/* What a model's files say about turning a text into a vector or into scores: sentence-transformers' modules, prompts
 * and length limit, and a classifier's labels. */
#ifndef HX_TASKS_RECIPE_H
#define HX_TASKS_RECIPE_H

#include "formats/model_files.h"
#include "graph/encoder.h"

/* In the order that sentence-transformers joins them. */
typedef enum hx_pooling {
    HX_POOL_CLS,
    HX_POOL_MAX,
    HX_POOL_MEAN,
    HX_POOL_MEAN_SQRT,
    HX_POOL_WEIGHTED_MEAN,
    HX_POOL_LAST,
    HX_POOLING_COUNT
} hx_pooling;

typedef struct hx_poolings {
    hx_pooling modes[HX_POOLING_COUNT]; /* their vectors are joined */
    size_t count;
} hx_poolings;

typedef struct hx_dense {
    const char *folder;
    size_t inputs, outputs;
    bool has_bias, has_tanh;
    float *weights, *bias; /* once loaded */
} hx_dense;

/* How a classifier's logits become its scores. */
typedef enum hx_scoring { HX_SCORE_SOFTMAX, HX_SCORE_SIGMOID, HX_SCORE_RAW } hx_scoring;

typedef struct hx_recipe {
    hx_encoder_output output; /* of the model that it is for */
    size_t width;             /* likewise */
    size_t limit;             /* of a text's tokens; SIZE_MAX for none */
    bool lower_case;

    bool names_pooling; /* which makes even a decoder an embedding model */
    hx_poolings poolings;
    bool skips_prefix; /* when pooling */
    hx_dense *dense;
    size_t dense_count;
    size_t usual_dimensions; /* to which vectors are cut; SIZE_MAX for none */
    bool normalize;
    const char *prefix, *query_prefix, *document_prefix; /* each may be NULL */

    const char **labels; /* [width], of a classifier */
    hx_scoring scoring;
    hx_arena arena;
} hx_recipe;

/* Reads no weights. `context` may be 0 for unknown. Free the recipe after a failure too. */
hearth_error *hx_recipe_read(const hx_model_files *files, hx_encoder_output output, size_t width, size_t context,
                             hx_recipe *recipe);
hearth_error *hx_recipe_load_weights(hx_recipe *recipe);
void hx_recipe_free(hx_recipe *recipe);

/* The width of the vectors that these poolings lead to. */
size_t hx_recipe_dimensions(const hx_recipe *recipe, const hx_poolings *poolings);
/* As a GGUF's `pooling_type`; 0 if there is none for it. */
size_t hx_recipe_gguf_pooling(const hx_recipe *recipe);
/* As the `pooling` option spells it. */
const char *hx_pooling_name(hx_pooling pooling);

/* For the readers. */

/* Leaves `json` NULL if the folder, which may be NULL, has no such file. */
hearth_error *hx_recipe_read_file(hx_recipe *recipe, const char *folder, const char *name, const hx_json **json);
hearth_error *hx_recipe_read_modules(const char *folder, hx_recipe *recipe);

#endif
