/* The models that a repository holds, told from its files' names, and which of them a choice means. */
#ifndef HX_NET_HUB_VARIANT_H
#define HX_NET_HUB_VARIANT_H

#include "hub/snapshot.h"

#define HX_HUB_INDEX "model.safetensors.index.json"

typedef enum hx_hub_kind { HX_HUB_GGUF, HX_HUB_SAFETENSORS, HX_HUB_ONNX, HX_HUB_TOKENIZER, HX_HUB_OTHER } hx_hub_kind;

typedef struct hx_hub_variant {
    const hx_hub_snapshot *snapshot;
    /* What identifies it: the weights, their first part or their index, or the tokenizer. NULL for no variant. */
    const hx_hub_file *file;
    const char *folder; /* of the file: "", or ending in a slash */
    hx_hub_kind kind;
    hx_string tag; /* such as "Q4_K_M"; may be empty */
    int rank;      /* lower is preferred */
} hx_hub_variant;

/* The preferred one first. */
typedef struct hx_hub_variants {
    hx_hub_variant *items;
    size_t count;
} hx_hub_variants;

/* The weights in every format that is known. */
hx_hub_variants hx_hub_all_variants(hx_hub *hub, const hx_hub_snapshot *snapshot);
/* Those that a choice may mean. With none, all of them. */
hx_hub_variants hx_hub_match(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *choice);
/* Likewise, but only the tokenizer where that has files of its own. */
hx_hub_variants hx_hub_match_tokenizer(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *choice);
/* The first of the matches, or no variant if there are none. An error if a choice fits two equally well. */
hearth_error *hx_hub_pick(hx_hub *hub, hx_hub_variants matches, const char *choice, hx_hub_variant *variant);

/* The choice that means exactly this variant. */
const char *hx_hub_choice_of(hx_hub *hub, const hx_hub_variant *variant);
/* Their choices, for a message. */
const char *hx_hub_list_choices(hx_hub *hub, hx_hub_variants variants);
/* False for an ONNX file that may be a model's part or made for other hardware: it is not taken unasked from several.
 */
bool hx_hub_is_ranked(const hx_hub_variant *variant);
bool hx_hub_is_genai(hx_hub *hub, const hx_hub_variant *variant);
/* Whether the path leads into a later stage of a sentence-transformers model, such as "2_Dense/". */
bool hx_hub_is_in_module(const char *path);
/* Its own folder, or for ONNX the one above. */
const char *hx_hub_outer_folder(hx_hub *hub, const hx_hub_variant *variant);
/* The file that defines a folder's tokenizer, or NULL. */
const hx_hub_file *hx_hub_tokenizer_in(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *folder);
/* Where the variant's tokenizer is: its own folder, else the outer one. */
const char *hx_hub_tokenizer_folder(hx_hub *hub, const hx_hub_variant *variant);

/* Reads "STEM-00002-of-00003.gguf"; false for any other name. */
bool hx_hub_parse_split(const char *path, hx_string *stem, unsigned *number, unsigned *count);
const char *hx_hub_split_path(hx_hub *hub, hx_string stem, unsigned number, unsigned count);

#endif
