#include "support/tokenizer_checks.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "support/test.h"

hearth_tokenizer *open_tokenizer(const char *path) {
    hearth_tokenizer *tokenizer;
    assert_ok(hearth_tokenizer_open(path, NULL, &tokenizer));
    return tokenizer;
}

void require_shared_data(void) {
    if (hx_path_kind_of(SHARED_DATA) == HX_PATH_FOLDER)
        return;
    print_message("the public test files are not at %s\n", SHARED_DATA);
    if (hx_string_is(hx_string_of(getenv("CI")), "true"))
        fail();
    skip();
}

hearth_tokenizer *open_shared(const char *path) {
    require_shared_data();
    return open_tokenizer(path);
}

static void assert_ids(const int32_t *tokens, size_t count, const char *expected) {
    hx_buffer text = {0};
    for (size_t i = 0; i < count; i++)
        hx_buffer_format(&text, "%s%d", i ? " " : "", (int)tokens[i]);
    assert_string_equal(hx_buffer_text(&text), expected);
    hx_buffer_free(&text);
}

void assert_encodes(const hearth_tokenizer *tokenizer, const char *text, uint32_t flags, const char *ids) {
    int32_t *tokens;
    size_t count;
    assert_ok(hearth_tokenizer_encode(tokenizer, text, hx_string_of(text).size, flags, &tokens, &count));
    assert_ids(tokens, count, ids);
    hearth_free(tokens);
}

void assert_encodes_around(const hearth_tokenizer *tokenizer, const char *text, hx_span plain, const char *ids) {
    hx_tokens tokens = {0};
    assert_ok(hx_tokenizer_encode(tokenizer->core, hx_string_of(text), HEARTH_PARSE_SPECIAL, &plain, 1, &tokens));
    assert_ids(tokens.ids, tokens.count, ids);
    hx_free(tokens.ids);
}

void assert_decodes(const hearth_tokenizer *tokenizer, const char *ids, uint32_t flags, const char *text) {
    int32_t tokens[1024] = {0};
    size_t count = 0;
    for (hx_string rest = hx_string_of(ids); rest.size > 0 && count < HX_COUNT(tokens);) {
        int64_t id;
        assert_true(hx_parse_int(hx_string_split(&rest, ' '), &id));
        tokens[count++] = (int32_t)id;
    }
    char *decoded;
    assert_ok(hearth_tokenizer_decode(tokenizer, tokens, count, flags, &decoded, NULL));
    assert_string_equal(decoded, text);
    hearth_free(decoded);
}

void assert_end_tokens(const hearth_tokenizer *tokenizer, const char *ids) {
    size_t count;
    const int32_t *tokens = hx_tokenizer_end_tokens(tokenizer->core, &count);
    assert_ids(tokens, count, ids);
}

char *json_from_quoted(const char *text) {
    char *json = hx_strdup(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json;
}
