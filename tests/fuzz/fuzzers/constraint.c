/* The file "schema" or "regex" is compiled, and then walked at random, as an answer would. */
#include "base/hash.h"
#include "fuzzer.h"
#include "support/test.h"
#include "text/grammar/regex.h"
#include "text/grammar/schema.h"

enum { WALKS = 2, LONGEST_WALK = 48 };

/* Tries the bytes that end things first, every other time, so that walks get somewhere. */
static hx_term step(hx_grammar *grammar, hx_term state, uint64_t *random, hx_buffer *text) {
    static const char closers[] = "\"]},:";
    size_t first = random_below(random, 256), closer_count = first % 2 ? sizeof closers - 1 : 0;
    for (size_t i = 0; i < closer_count + 256; i++) {
        char byte = (char)(i < closer_count ? closers[(first + i) % closer_count] : (int)((first + i * 37) % 256));
        hx_term next = hx_term_after(grammar, state, (hx_string){&byte, 1});
        if (next != HX_NO_TEXT) {
            hx_buffer_append_byte(text, byte);
            return next;
        }
    }
    CHECK(hx_grammar_failed(grammar) || hx_term_may_end(grammar, state));
    return HX_NO_TEXT;
}

static void walk(const fuzz_input *input, hx_grammar *grammar, hx_term state, uint64_t random) {
    hx_buffer text = {0};
    while (state != HX_NO_TEXT && text.size < LONGEST_WALK && !hx_grammar_failed(grammar)) {
        hx_string answer = {hx_buffer_text(&text), text.size};
        if (hx_term_may_end(grammar, state))
            CHECK(hx_is_utf8(answer) && (!input_has(input, "schema") || parsed(input, answer)));
        state = step(grammar, state, &random, &text);
    }
    hx_buffer_free(&text);
}

static bool run(const fuzz_input *input) {
    bool is_schema = input_has(input, "schema");
    hx_string source = input_bytes(input, is_schema ? "schema" : "regex");
    const hx_json *schema = is_schema ? parsed(input, source) : NULL;
    hx_grammar *grammar;
    if (is_schema ? !schema : !hx_is_utf8(source))
        return false;
    CHECK(succeeds(hx_grammar_create(NULL, &grammar)));
    hx_term start = is_schema ? hx_term_schema(grammar, schema, false) : hx_term_regex(grammar, source, HX_SPELL_PLAIN);
    hx_grammar_seal(grammar);
    bool is_possible = !hx_grammar_failed(grammar) && hx_term_is_possible(grammar, start);
    for (size_t i = 0; is_possible && i < WALKS; i++)
        walk(input, grammar, start, hx_hash(source.data, source.size, i));
    bool is_sound = succeeds(hx_grammar_check(grammar)) && is_possible;
    hx_grammar_free(grammar);
    return is_sound;
}

const fuzzer constraint_fuzzer = {"constraint", run, 100, NULL};
