#include "cli/placement.h"

#include "base/number.h"
#include "cli/description.h"
#include "cli/output.h"

/* NULL if memory has run out. */
static const hx_json *placement_of(const hearth_model *model, hx_arena *arena) {
    const hx_json *description = NULL;
    return hx_error_ignore(hx_describe_model(arena, model, &description)) ? hx_json_get(description, "placement")
                                                                          : NULL;
}

static hx_number_text bytes_of(const hx_json *share, const char *key) {
    int64_t bytes = 0;
    hx_json_int(hx_json_get(share, key), &bytes);
    return hx_format_bytes((uint64_t)bytes);
}

void hx_say_placement(const hearth_model *model) {
    hx_arena arena = {0};
    const hx_json *placement = placement_of(model, &arena), *first = placement ? placement->items : NULL;
    if (hx_json_get(first, "device"))
        hx_say("weights: %s in place, %s copied | since loading: %s copied, %s submissions\n",
               bytes_of(first, "weight_bytes_in_place").text, bytes_of(first, "weight_bytes_copied").text,
               bytes_of(first, "bytes_copied").text, hx_member_text(first, "submissions"));
    hx_arena_free(&arena);
}

void hx_put_placement(hx_json_writer *out, const hearth_model *model) {
    hx_arena arena = {0};
    const hx_json *placement = placement_of(model, &arena);
    if (placement)
        hx_json_put_tree(out, "placement", placement);
    else
        out->buffer.failed = true;
    hx_arena_free(&arena);
}
