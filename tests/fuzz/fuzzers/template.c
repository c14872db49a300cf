/* The template in "jinja" or "go" renders the file "chat". The file "reply" is split as an answer to that. */
#include <string.h>

#include "api/tokenizer.h"
#include "base/utf8.h"
#include "fuzzer.h"
#include "support/jinja_tour.h"
#include "support/tiny_model.h"
#include "text/chat/chat.h"
#include "text/chat/go_template.h"
#include "text/reply/reply.h"

static bool render(const char *jinja, const char *chat) {
    char *text;
    size_t size;
    if (!succeeds(hearth_template_render(jinja, chat, &text, &size)))
        return false;
    CHECK(hx_is_utf8((hx_string){text, size}));
    hearth_free(text);
    return true;
}

/* This also follows which parts of the prompt came from the messages, and drops turns. */
static bool encode(const char *jinja, const char *chat) {
    static hearth_tokenizer *tokenizer;
    if (!tokenizer)
        CHECK(succeeds(hearth_tokenizer_open(tiny_file((tiny_spec){0}), NULL, &tokenizer)));
    hx_tokens tokens = {0};
    bool is_sound = succeeds(hx_chat_encode(tokenizer->core, jinja, chat, HX_PLAIN_FORMS, 40, &tokens, &(size_t){0}));
    hx_free(tokens.ids);
    return is_sound;
}

static bool have_same_text(const hx_buffer *a, const hx_buffer *b) {
    return hx_string_equal((hx_string){a->data, a->size}, (hx_string){b->data, b->size});
}

static void split(const fuzz_input *input, const hx_reply_rules *rules, hx_string answer) {
    hx_reply at_once = {0}, in_pieces = {0};
    CHECK(succeeds(hx_reply_push(&at_once, rules, answer, true)));
    for (size_t at = 0, size; at < answer.size; at += size) {
        size = hx_utf8_decode(answer.data + at, answer.size - at, &(uint32_t){0});
        CHECK(succeeds(hx_reply_push(&in_pieces, rules, (hx_string){answer.data + at, size}, false)));
    }
    CHECK(succeeds(hx_reply_push(&in_pieces, rules, hx_string_of(""), true)));
    CHECK(have_same_text(&at_once.text, &in_pieces.text) && have_same_text(&at_once.reasoning, &in_pieces.reasoning));
    CHECK(at_once.calls.count == in_pieces.calls.count);
    for (size_t i = 0; i < at_once.calls.count; i++) {
        const char *arguments = at_once.calls.items[i].arguments;
        CHECK(strcmp(arguments, in_pieces.calls.items[i].arguments) == 0);
        CHECK(hx_json_is(parsed(input, hx_string_of(arguments)), HX_JSON_OBJECT));
    }
    hx_reply_free(&at_once);
    hx_reply_free(&in_pieces);
}

static bool read_reply(const fuzz_input *input, const char *jinja, const char *chat) {
    hx_string answer = input_bytes(input, "reply");
    hx_reply_rules rules = {hx_reply_style_of(hx_string_of(jinja)), .thinking = HX_THINKING_MAYBE};
    const hx_json *root = parsed(input, hx_string_of(chat));
    if (!hx_is_utf8(answer) || !root || !succeeds(hx_tools_read(root, &rules.tools)))
        return false;
    answer.size = hx_utf8_valid_size(answer.data, HX_MIN(answer.size, 2000));
    split(input, &rules, answer);
    return true;
}

static bool run(const fuzz_input *input) {
    hx_buffer translated = {0};
    bool is_go = input_has(input, "go");
    bool is_sound = !is_go || succeeds(hx_go_template_translate(input_bytes(input, "go"), &translated));
    const char *jinja = is_go ? hx_buffer_text(&translated) : input_text(input, "jinja");
    const char *chat = input_has(input, "chat") ? input_text(input, "chat") : TOUR_CHAT;
    if (input_has(input, "reply"))
        is_sound = is_sound && read_reply(input, jinja, chat);
    else
        is_sound = is_sound && render(jinja, chat) && (!input_has(input, "chat") || encode(jinja, chat));
    hx_buffer_free(&translated);
    return is_sound;
}

static void add_tour(fuzz_seeds *seeds) {
    hx_buffer seed = {0};
    hx_buffer_format(&seed, "--- jinja\n%s\n--- chat\n%s", TOUR_TEMPLATE, TOUR_CHAT);
    seeds_add(seeds, &seed);
}

const fuzzer template_fuzzer = {"template", run, 200, add_tour};
