#include "cli/token_list.h"

#include <string.h>

#include "base/number.h"

hearth_error *hx_token_list_parse(hx_arena *arena, const char *text, int32_t **tokens, size_t *count) {
    static const char separators[] = ",[] \t\r\n";
    *count = 0;
    if (!(*tokens = hx_arena_alloc(arena, strlen(text) / 2 + 1, sizeof **tokens)))
        return hx_no_memory();
    for (const char *at = text; *(at += strspn(at, separators));) {
        hx_string word = {at, strcspn(at, separators)};
        uint64_t token;
        if (!hx_parse_uint(word, &token) || token > INT32_MAX)
            return hx_error(HEARTH_INVALID_INPUT, "'%.*s' is not a token id; give whole numbers such as 1,2,3",
                            HX_QUOTE(word));
        (*tokens)[(*count)++] = (int32_t)token;
        at += word.size;
    }
    return NULL;
}

void hx_token_list_put_json(hx_json_writer *writer, const char *key, const int32_t *tokens, size_t count) {
    hx_json_begin_array(writer, key);
    for (size_t i = 0; i < count; i++)
        hx_json_put_int(writer, NULL, tokens[i]);
    hx_json_end_array(writer);
}
