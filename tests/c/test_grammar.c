/* Patterns, schemas and token masks. JSON is written here with ' for ". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "support/damage.h"
#include "support/test.h"
#include "support/tokenizer_checks.h"
#include "text/grammar/masks.h"
#include "text/grammar/regex.h"
#include "text/grammar/schema.h"

static hx_term add_schema(hx_grammar *grammar, const char *quoted) {
    hx_arena arena = {0};
    const hx_json *schema;
    char *json = json_from_quoted(quoted);
    assert_ok(hx_json_parse(&arena, json, strlen(json), &schema));
    hx_term term = hx_term_schema(grammar, schema, false);
    hx_arena_free(&arena);
    hx_free(json);
    return term;
}

/* A source in braces is a schema, and any other a pattern. */
static hx_grammar *build(const char *source, const hx_byte_set *alphabet, hx_term *start) {
    hx_grammar *grammar;
    assert_ok(hx_grammar_create(alphabet, &grammar));
    *start =
        source[0] == '{' ? add_schema(grammar, source) : hx_term_regex(grammar, hx_string_of(source), HX_SPELL_PLAIN);
    return grammar;
}

static bool matches(hx_grammar *grammar, hx_term start, hx_string text) {
    return hx_term_may_end(grammar, hx_term_after(grammar, start, text));
}

/* The texts are separated by ~. */
static void check(const char *source, const char *good, const char *bad) {
    hx_term start;
    hx_grammar *grammar = build(source, NULL, &start);
    hx_grammar_seal(grammar);
    assert_ok(hx_grammar_check(grammar));
    for (int is_good = 0; is_good < 2; is_good++) {
        char *texts = json_from_quoted(is_good ? good : bad);
        for (hx_string rest = hx_string_of(texts); rest.size > 0;) {
            hx_string text = hx_string_split(&rest, '~');
            if (matches(grammar, start, text) != is_good)
                fail_msg("%s is wrong about %.*s", source, HX_QUOTE(text));
        }
        hx_free(texts);
    }
    assert_int_equal(hx_term_is_possible(grammar, start), good[0] != '\0');
    hx_grammar_free(grammar);
}

TEST(patterns) {
    check("a(b|cd)*e?", "a~abcdb~ae", "~b~ac~aee");
    check("\\d{2,3}-[^a-y\\s]+?", "12-z~123-é😀", "1-z~1234-z~12-a~12- ~12-\u00a0~12-\xff~12-\xc3~12-\xed\xa0\x80");
    check("\\W\\w", "-a~€_", "éa~-é");
    check("(?<x>\\p{Lu})\\u00e9\\x41\\u{1F600}\\ud83d\\ude00{a}", "ÉéA😀😀{a}", "ééA😀😀{a}");
    check("(?=.*\\d)(?!.*ab)[a-c0-9]{3}", "a1b~ba1", "abc~ab1~ccc");
    check("^a$|(^b|c)d", "a~bd~cd", "ad");
    check("a^b", "", "ab");
    check("[^\\p{C}\\p{M}]", "a~😀", "\U00050000~\U000E0041~\U000E0100~\U000F0000~\U0010FFFF");
    check("\\p{Co}", "\uE000~\U000FFFFD~\U00100000", "a~\U000EFFFF~\U000FFFFE");
}

TEST(strings) {
    check("{'type':'string','minLength':1,'maxLength':2}", "'é😀'~'\\n\\u00e9'~'\\ud83d\\ude00a'",
          "''~'abc'~'\n'~'\\ud83d'~'\\x'");
    check("{'type':'string','pattern':'^a|b$|c\\u0022'}", "'ax'~'xb'~'xc\\'x'", "'xa'~'bx'~'c'");
    check("{'format':'date'}", "'2024-02-29'~'2000-02-29'~3", "'2023-02-29'~'1900-02-29'~'0000-01-01'~'2024-04-31'");
    check("{'type':'string','format':'uuid','maxLength':35}", "", "''");
    check("{'enum':['a','abc',1,null],'type':['string','null'],'minLength':2}", "'abc'~null", "'a'~1");
}

TEST(containers) {
    check("{'properties':{'a':{'type':'integer'},'b':{'const':null},'c':false},'required':['b'],'type':'object'}",
          "{'b':null}~{ 'a': 1, 'b': null }~{\n  'a': 1,\n  'b': null\n}",
          "{}~{'b':null,'a':1}~{'b':null,}~{'b':null,'c':1}~{'b':null,'d':1}~{'b':null} ~{  'b':null}");
    check("{'properties':{'é':{'type':'null'}},'additionalProperties':{'type':'integer'},'maxProperties':2}",
          "{'é':null,'éx':1}~{'x':1}", "1~{'é':1}~{'\\u00E9':1}~{'é':null,'x':1,'y':1}");
    check("{'patternProperties':{'^x':{'const':1}},'propertyNames':{'maxLength':2},'minProperties':1}", "{'xy':1}",
          "{}~{'xyz':1}~{'x':2}");
    check("{'prefixItems':[{'const':1},{'const':2}],'items':{'const':3},'minItems':1,'maxItems':3}",
          "[1]~[1,2]~[1,2,3]", "[]~[2]~[1,3]~[1,2,3,3]");
    check("{'items':[{'const':1}],'additionalItems':false}", "[]~[1]", "[1,1]");
    check("{'items':{'enum':[1,2,1.0,12,'a'],'type':'number'},'uniqueItems':true}", "[]~[1]~[2,12]~[1,2,12]",
          "[1,1]~[1,1.0]~[2,1]~[1,]~['a']");
    check("{'items':{'enum':[1,2,3,4]},'uniqueItems':true,'minItems':2,'maxItems':3}", "[1,4]~[3,4]~[1,2,4]",
          "[]~[4]~[1,2,3,4]~[2,2]");
    check("{'type':'array','items':{'enum':[1,2]},'uniqueItems':true,'minItems':3}", "", "[1,2]~[1,2,2]");
}

TEST(combinations_and_recursion) {
    check("{'type':'array','items':{'$ref':'#'}}", "[]~[[],[[]]]", "[1]~[[]");
    check("{'type':'object','properties':{'a':{'$ref':'#'}},'required':['a']}", "", "{}");
    check("{'allOf':[{'$ref':'#/$defs/a~1b'},{'maximum':5}],'$defs':{'a/b':{'type':'integer','minimum':3}}}", "3~5",
          "2~6~3.5");
    check(
        "{'oneOf':[{'type':'object','properties':{'k':{'const':1}}},{'type':'object','properties':{'k':{'const':2}}}]}",
        "{'k':1}~{'k':2}", "{}");
    check("{'type':'integer','multipleOf':7,'minimum':-14,'exclusiveMaximum':21}", "-14~0~14", "-21~21~8~-0~07");
    check("{'type':'number','multipleOf':0.25,'maximum':2.5}", "-1.75~0~0.25~2.0~2.5", "0.1~0.2~0.125~2.75");
    check("{'type':'number','exclusiveMinimum':1e-20,'maximum':2e-20}", "0.000000000000000000015",
          "0.00000000000000000001");
    check("{'type':'integer','minimum':1e22}", "10000000000000000000000", "9999999999999999999999");
}

TEST(bounds_agree_with_arithmetic) {
    uint64_t seed = 1;
    for (int round = 0; round < 150; round++) {
        long scale = (long[]){3, 30, 300, 30000}[round % 4];
        long low = (long)random_below(&seed, 2 * (size_t)scale) - scale, high = low + (long)random_below(&seed, 200);
        bool is_open_below = random_below(&seed, 2), is_open_above = random_below(&seed, 2);
        char text[200];
        snprintf(text, sizeof text, "{'type':'number','%s':%lde-2,'%s':%lde-2}",
                 is_open_below ? "exclusiveMinimum" : "minimum", low, is_open_above ? "exclusiveMaximum" : "maximum",
                 high);
        hx_term start;
        hx_grammar *grammar = build(text, NULL, &start);
        hx_grammar_seal(grammar);
        for (long value = low * 10 - 1100; value <= high * 10 + 1100; value++) {
            bool is_inside = value >= low * 10 + is_open_below && value <= high * 10 - is_open_above;
            size_t size = (size_t)snprintf(text, sizeof text, "%s%ld.%03ld", value < 0 ? "-" : "", labs(value) / 1000,
                                           labs(value) % 1000);
            assert_int_equal(matches(grammar, start, (hx_string){text, size}), is_inside);
            while (text[size - 1] == '0')
                size--;
            assert_int_equal(matches(grammar, start, (hx_string){text, size - (text[size - 1] == '.')}), is_inside);
        }
        hx_grammar_free(grammar);
    }
}

TEST(what_cannot_be_enforced_is_refused_by_name) {
    static const char *const cases[][2] = {
        {"{'items':{'uniqueItems':true}}", "\"uniqueItems\" cannot be enforced"},
        {"{'if':{}}", "\"if\""},
        {"{'not':{'type':'null'}}", "\"not\""},
        {"{'oneOf':[{'type':'integer'},{'type':'number'}]}", "\"oneOf\""},
        {"{'multipleOf':0.1}", "\"multipleOf\""},
        {"{'minProperties':2}", "\"minProperties\""},
        {"{'format':'colour'}", "\"colour\""},
        {"{'$ref':'other.json'}", "\"other.json\""},
        {"{'type':'int'}", "\"type\" must be"},
        {"{'minLength':-1}", "\"minLength\" must be"},
        {"{'properties':{'a':3}}", "\"a\" must be a schema"},
        {"{'properties':{'a':{}},'patternProperties':{'a':{}}}", "\"patternProperties\""},
        {"(a)\\1", "back-reference"},
        {"\\ba", "word boundary"},
        {"(?<=a)b", "look-behind"},
        {"(?i)a", "flags"},
        {"(a", "never closed"},
        {"[a", "unfinished"},
        {"a**", "nothing to repeat"},
        {"a{3,2}", "out of order"},
        {"(?=(a{9973})*$)(a{9967})*a", "too complex"},
    };
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        hx_term start;
        hx_grammar *grammar = build(cases[i][0], NULL, &start);
        hx_grammar_seal(grammar);
        assert_fails(hx_grammar_check(grammar), HEARTH_INVALID_INPUT, cases[i][1]);
        hx_grammar_free(grammar);
    }
}

static const char *const varied[] = {
    "{}",
    ("{'type':'object','properties':{'name':{'type':'string','maxLength':12},'age':{'type':'integer','minimum':3},"
     "'more':{'anyOf':[{'$ref':'#'},{'enum':[1.5,'x']}]}},'required':['name'],'additionalProperties':{'type':'string'}"
     "}"),
    "{'type':'array','items':{'type':'string','format':'email','maxLength':14},'minItems':2}",
    "{'type':'string','pattern':'ab.*é$','minLength':9,'maxLength':30}",
    "(?!.*the)([a-z ]{3,40}|[^a-z]{2})\\.",
};

static void compile_damaged(hx_string source) {
    hx_arena arena = {0};
    const hx_json *schema;
    hx_grammar *grammar;
    assert_ok(hx_grammar_create(NULL, &grammar));
    hearth_error_free(hx_json_parse(&arena, source.data, source.size, &schema));
    hx_term start = schema ? hx_term_schema(grammar, schema, false) : hx_term_regex(grammar, source, HX_SPELL_JSON);
    hx_grammar_seal(grammar);
    if (!hx_grammar_failed(grammar))
        assert_int_equal(hx_term_after(grammar, start, hx_string_of("\xC0")), HX_NO_TEXT);
    hx_grammar_free(grammar);
    hx_arena_free(&arena);
}

TEST(damaged_sources_are_survived) {
    for (size_t i = 3; i < HX_COUNT(varied); i++) {
        char *source = json_from_quoted(varied[i]);
        for_each_cut(hx_string_of(source), compile_damaged);
        for_each_mutation(hx_string_of(source), 20, 200, compile_damaged);
        hx_free(source);
    }
}

/* Takes random steps, and at each compares the mask with what every token's bytes do. */
static void wander(hx_masks *masks, hx_grammar *grammar, const hx_tokenizer *tokenizer, hx_term at, uint64_t *seed) {
    for (int step = 0; step < 24 && !hx_term_must_end(grammar, at); step++) {
        const uint64_t *allowed;
        assert_ok(hx_masks_get(masks, at, &allowed));
        hx_term chosen = HX_NO_TEXT;
        size_t count = 0, longest = random_below(seed, 2) ? 1 : SIZE_MAX;
        for (int32_t token = 0; (size_t)token < hx_tokenizer_size(tokenizer); token++) {
            hx_term next = hx_masks_advance(masks, at, token);
            if ((allowed[token / 64] >> token % 64 & 1) != (next != HX_NO_TEXT))
                fail_msg("the mask is wrong about token %d", token);
            if (next != HX_NO_TEXT && hx_tokenizer_piece(tokenizer, token).size <= longest &&
                random_below(seed, ++count) == 0)
                chosen = next;
        }
        assert_int_not_equal(chosen, HX_NO_TEXT);
        at = chosen;
    }
}

TEST(masks_equal_matching_each_token_and_never_run_dry) {
    static const char *const paths[] = {SHARED_DATA "/vocab/gpt-2.gguf", SHARED_DATA "/vocab/phi-3.gguf"};
    uint64_t seed = 5;
    for (size_t i = 0; i < HX_COUNT(paths); i++) {
        hearth_tokenizer *tokenizer = open_shared(paths[i]);
        hx_token_trie *trie;
        assert_ok(hx_token_trie_create(tokenizer->core, &trie));
        for (size_t j = 0; j < HX_COUNT(varied); j++) {
            hx_term start;
            hx_grammar *grammar = build(varied[j], &trie->alphabet, &start);
            start = hx_term_then(grammar, hx_term_optional(grammar, hx_term_control(grammar, "<|endoftext|>")), start);
            hx_masks *masks;
            assert_ok(hx_masks_create(grammar, trie, &masks));
            for (int round = 0; round < 3; round++)
                wander(masks, grammar, tokenizer->core, start, &seed);
            hx_masks_free(masks);
            hx_grammar_free(grammar);
        }
        hx_token_trie_free(trie);
        hearth_tokenizer_free(tokenizer);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns),
        cmocka_unit_test(strings),
        cmocka_unit_test(containers),
        cmocka_unit_test(combinations_and_recursion),
        cmocka_unit_test(bounds_agree_with_arithmetic),
        cmocka_unit_test(what_cannot_be_enforced_is_refused_by_name),
        cmocka_unit_test(damaged_sources_are_survived),
        cmocka_unit_test(masks_equal_matching_each_token_and_never_run_dry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
