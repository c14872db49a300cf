/* Reasoning and tool calls, at every split of the stream. JSON is written here with ' for ". */
#include <string.h>

#include "base/memory.h"
#include "base/os/file.h"
#include "support/damage.h"
#include "support/test.h"
#include "support/tokenizer_checks.h"
#include "text/reply/reply.h"

#define TEMPLATE(name) SHARED_DATA "/templates/" name ".jinja"
#define HERMES TEMPLATE("NousResearch-Hermes-3-Llama-3.1-8B-tool_use")
#define QWEN TEMPLATE("Qwen-Qwen3-0.6B")
#define CODER TEMPLATE("Qwen3-Coder")
#define LLAMA TEMPLATE("meta-llama-Llama-3.1-8B-Instruct")
#define NEMO TEMPLATE("mistralai-Mistral-Nemo-Instruct-2407")
#define MISTRAL TEMPLATE("Mistral-Small-3.2-24B-Instruct-2506")
#define GEMMA TEMPLATE("google-gemma-4-31B-it")
#define PHI4 "{{ '<|tool|>' + message['tools'] + '<|/tool|>' }}"
#define CALL "{'name': 'f', 'arguments': {'s': 'é'}}"

/* `expected` is reasoning|text|calls. A NULL one means that all of the answer is text. */
static const struct {
    const char *template, *answer, *expected;
    bool is_thinking;
} cases[] = {
    {HERMES, "<tool_call>\n" CALL "\n</tool_call>\n<tool_call>\n{'name': 'g'}\n</tool_call>\n", "||f{'s':'é'}g{}",
     false},
    {HERMES, "Look: <tool_call>{'arguments': '{\\'n\\': 1}', 'name': 'f'}", "|Look:|f{'n':1}", false},
    {HERMES, "<tool_call>{'name':'f','arguments':{'s':'}</tool_call>\\''}}</tool_call> Done.",
     "| Done.|f{'s':'}</tool_call>\\''}", false},
    {HERMES, "<tool_call>{'name': 'f', oops}</tool_call> <tool_call>" CALL "</tool_call>",
     "|<tool_call>{'name': 'f', oops}</tool_call>|f{'s':'é'}", false},
    {HERMES, " a <tool_call>{'name': 'unknown'}</tool_call> <tool \n", NULL, false},
    {HERMES, "<tool_call>{'name': 'f', 'arguments': {'s': 'cut", NULL, false},
    {HERMES, "<tool_call>{'name': 'f', 'args': {'n': 1}}</tool_call>", NULL, false},
    {QWEN, "\n<think>\nHm, <tool_call> </thin\n</think>\n\nSo.\n<tool_call>\n" CALL "\n</tool_call>",
     "Hm, <tool_call> </thin|So.|f{'s':'é'}", false},
    {QWEN, "Hm.\n</think>\n\n  Yes <think>", "Hm.|  Yes <think>|", true},
    {QWEN, "<think>Cut </th", "Cut </th||", false},
    {QWEN, " <thin", NULL, false},
    {CODER,
     "<tool_call>\n<function=f>\n<parameter=s>\n42\n</parameter>\n<parameter=n>\n42\n</"
     "parameter>\n<parameter=b>\nTrue\n"
     "</parameter>\n<parameter=t>\n a\nb\n</parameter>\n<parameter=l>\n[1, 2]\n</parameter>\n</function>\n</tool_call>",
     "||f{'s':'42','n':42,'b':true,'t':' a\\nb','l':[1,2]}", false},
    {CODER,
     "<tool_call><function=f><parameter=listed>1</parameter><parameter=referred>None</parameter>"
     "<parameter=either>1.0</parameter><parameter=either>true</parameter><parameter=endless>1</parameter></function>",
     "||f{'listed':'1','referred':'None','either':'1.0','either':true,'endless':1}", false},
    {CODER, "<tool_call>\n<function=f>\n<parameter=s>\n42\n</function>\n</tool_call>", NULL, false},
    {LLAMA, "{'name': 'f', 'parameters': {'n': 1}}; {'name': 'g', 'parameters': {}}", "||f{'n':1}g{}", false},
    {LLAMA, "<|python_tag|>{'type': 'function', 'name': 'f', 'parameters': {'n': 1}}", "||f{'n':1}", false},
    {LLAMA, "{'name': 'Ada', 'friend': {'name': 'f'}}", NULL, false},
    {NEMO, "[TOOL_CALLS][" CALL ", {'name': 'g', 'arguments': {}, 'id': 'abcdefghi'}]", "||f{'s':'é'}g{}", false},
    {NEMO, "[TOOL_CALLS][" CALL ", 3]", NULL, false},
    {MISTRAL, "Sure.[TOOL_CALLS]f[CALL_ID]abcdefghi[ARGS]{'n': 1}[TOOL_CALLS]g[ARGS]{}", "|Sure.|f{'n':1}g{}", false},
    {PHI4, "<|tool_call|>[" CALL "]<|/tool_call|>", "||f{'s':'é'}", false},
    {GEMMA,
     "<|channel>thought\nHm.\n<channel|><|tool_call>call:f{l:[1,true,{k:<|'|>a,'b}<|'|>}],n:-1.5}<tool_call|>"
     "<|tool_call>call:g{'s': 'x'}<tool_call|>",
     "Hm.||f{'l':[1,true,{'k':'a,\\'b}'}],'n':-1.5}g{'s':'x'}", false},
    {GEMMA, "<|tool_call>call:f{n:oops}<tool_call|>", NULL, false},
    {TEMPLATE("google-gemma-2-2b-it"), "<tool_call>" CALL "</tool_call>", "||f{'s':'é'}", false},
};

static hx_arena arena;
static hx_reply_rules rules;

static void set_rules(size_t index) {
    const char *template = cases[index].template;
    hx_buffer source = {0};
    if (template[0] == '{')
        hx_buffer_append_text(&source, template);
    else
        assert_ok(hx_file_read(template, SIZE_MAX / 2, &source));
    rules.style = hx_reply_style_of((hx_string){source.data, source.size});
    rules.thinking = cases[index].is_thinking ? HX_THINKING_BEGUN : HX_THINKING_MAYBE;
    hx_buffer_free(&source);
    const hx_json *chat;
    char *json = json_from_quoted(
        "{'tools': [{'function': {'name': 'f', 'parameters': {'properties': "
        "{'s': {'type': 'string'}, 'listed': {'enum': ['1', '2']}, 'referred': {'$ref': '#/$defs/word'}, "
        "'either': {'oneOf': [{'const': '1.0'}, {'type': 'boolean'}]}, 'endless': {'$ref': '#/$defs/self'}}, "
        "'$defs': {'word': {'type': 'string'}, 'self': {'$ref': '#/$defs/self'}}}}}, {'name': 'g'}]}");
    hx_arena_free(&arena);
    assert_ok(hx_json_parse(&arena, json, strlen(json), &chat));
    assert_ok(hx_tools_read(chat, &rules.tools));
    hx_free(json);
}

/* Feeds `first` bytes, and then `step` at a time. */
static hx_buffer split(hx_string answer, size_t first, size_t step) {
    hx_reply reply = {0};
    for (size_t at = 0, size = first; at < answer.size; at += size, size = step)
        assert_ok(hx_reply_push(&reply, &rules, (hx_string){answer.data + at, HX_MIN(size, answer.size - at)}, false));
    assert_ok(hx_reply_push(&reply, &rules, hx_string_of(""), true));
    hx_buffer all = {0};
    hx_buffer_format(&all, "%s|%s|", hx_buffer_text(&reply.reasoning), hx_buffer_text(&reply.text));
    for (size_t i = 0; i < reply.calls.count; i++)
        hx_buffer_format(&all, "%s%s", hx_json_text(hx_tool_member(reply.calls.items[i].tool, "name")),
                         reply.calls.items[i].arguments);
    hx_reply_free(&reply);
    return all;
}

TEST(each_style_parses_at_every_split) {
    require_shared_data();
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        set_rules(i);
        char *answer = json_from_quoted(cases[i].answer);
        char *expected =
            json_from_quoted(cases[i].expected ? cases[i].expected : hx_arena_format(&arena, "|%s|", cases[i].answer));
        for (size_t way = 0; way <= 2 * strlen(answer); way++) {
            hx_buffer found = split(hx_string_of(answer), way / 2, way % 2 ? 1 : strlen(answer));
            assert_string_equal(found.data, expected);
            hx_buffer_free(&found);
        }
        hx_free(answer);
        hx_free(expected);
    }
    hx_arena_free(&arena);
}

static void check_splits_agree(hx_string answer) {
    hx_buffer whole = split(answer, answer.size, 1), bytes = split(answer, 1, 1);
    assert_string_equal(whole.data, bytes.data);
    hx_buffer_free(&whole);
    hx_buffer_free(&bytes);
}

TEST(damaged_answers_do_not_depend_on_the_split) {
    require_shared_data();
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        set_rules(i);
        char *answer = json_from_quoted(cases[i].answer);
        for_each_cut(hx_string_of(answer), check_splits_agree);
        for_each_mutation(hx_string_of(answer), strlen(answer), 100, check_splits_agree);
        hx_free(answer);
    }
    hx_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_style_parses_at_every_split),
        cmocka_unit_test(damaged_answers_do_not_depend_on_the_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
