/* The Jinja engine's errors and limits. What it renders is compared with Jinja2 in tests/python. */
#include <string.h>

#include "base/memory.h"
#include "base/os/file.h"
#include "base/utf8.h"
#include "support/damage.h"
#include "support/jinja_tour.h"
#include "support/system.h"
#include "support/test.h"
#include "support/tokenizer_checks.h"
#include "text/chat/conversation.h"
#include "text/jinja/strings.h"

#define ONE_MESSAGE "{\"messages\": [{\"role\": \"user\", \"content\": \"Hi\"}]}"

static hearth_error *try_render(const char *source) {
    char *text;
    hearth_error *error = hearth_template_render(source, ONE_MESSAGE, &text, NULL);
    assert_true(!error == (text != NULL));
    hearth_free(text);
    return error;
}

typedef struct limits {
    uint64_t steps;
    size_t memory;
} limits;

static jinja_value tour_variables(hx_jinja *jinja, const hx_json *chat) {
    const hx_json *given = hx_json_get(chat, "messages");
    jinja_value variables = hx_chat_variables(jinja, NULL, chat), messages = jinja_empty(JINJA_LIST);
    unsigned repaired = 0;
    for (size_t i = 0; i < given->count; i++)
        hx_jinja_push(jinja, &messages, hx_chat_message(jinja, &given->items[i], ~0U, &repaired));
    hx_jinja_put(jinja, &variables, hx_jinja_literal(jinja, "messages"), messages);
    return variables;
}

/* Renders the tour's chat. `expected` may be NULL. */
static hearth_error *render_within(hx_string source, limits limit, const char *expected) {
    hx_arena arena = {0};
    const hx_json *chat;
    assert_ok(hx_chat_parse(&arena, TOUR_CHAT, &chat));
    hx_jinja jinja;
    hx_jinja_start(&jinja, 0);
    jinja.step_limit = limit.steps;
    jinja.memory_limit = limit.memory;
    const jinja_node *tree;
    jinja_value text;
    hearth_error *error = hx_jinja_parse(&jinja, source, &tree);
    if (!error)
        error = hx_jinja_render(&jinja, tree, tour_variables(&jinja, chat), &text);
    if (!error) {
        assert_int_equal(hx_utf8_valid_size(jinja_bytes(text).data, text.size), text.size);
        assert_true(!expected || hx_string_is(jinja_bytes(text), expected));
    }
    hx_jinja_finish(&jinja);
    assert_int_equal(jinja.memory, 0);
    hx_arena_free(&arena);
    return error;
}

TEST(errors_name_their_line_and_cause) {
    static const char *const cases[][2] = {
        {"a\n{{ 1 + }}", "cannot be parsed at line 2: expected an expression but found '}}'"},
        {"{# \n\n #}\r\n{% if 1 %}\n{% endfor %}", "line 5: expected 'endif' but found 'endfor'"},
        {"\n{% for x in y %}", "line 2: expected 'endfor' but the template ends"},
        {"\n{{ 1\n\n", "line 2: '{{' is never closed"},
        {"\n\n{{ 'a }}\n\n", "line 3: a string is never closed"},
        {"{{ 'a\n' ? }}", "line 2: unexpected '?'"},
        {"\n{% include 'x' %}", "line 2: expected a statement but found 'include'"},
        {"\n\xff", "line 2: it is not UTF-8"},
        {"\n{{ 1 | from_json }}", "fails at line 2: Hearth has no filter named 'from_json'"},
        {"{% macro m() %}\n{{ messages[0].name.first }}{% endmacro %}\n{{ m() }}", "line 2: 'name' is undefined"},
        {"{% macro m() %}{{ 1 }}{% endmacro %}\n{{ 1 + m() }}", "line 2: cannot apply + to an integer and a string"},
        {"{{ messages.append(1) }}", "'append' would change a list or dict"},
        {"{{ 2 ** 64 }}", "a number grows too large"},
        {"{{ raise_exception('Only %s, not ' ~ messages[0].role) }}", "refuses this chat: Only %s, not user"},
    };
    for (size_t i = 0; i < HX_COUNT(cases); i++)
        assert_fails(try_render(cases[i][0]), HEARTH_INVALID_INPUT, cases[i][1]);
}

#define REPEAT(count, body) "{% for i in range(" #count ") %}" body "{% endfor %}"
#define NEST(start, step) "{% set ns = namespace(x=" start ") %}" REPEAT(50000, "{% set ns.x = " step " %}")

static void *render_on_thread(void *source) {
    return try_render(source);
}

static hearth_error *render_on_small_stack(char *source) {
    return run_with_stack(512 << 10, render_on_thread, source);
}

TEST(depth_is_limited_within_a_small_stack) {
    /* The middle of each is repeated. */
    static const char *const cases[][3] = {
        {"{{ ", "(", " }}"},
        {"{{ ", "[", " }}"},
        {"{{ ", "a|f(b=", " }}"},
        {"{{ ", "-", "1 }}"},
        {"{{ ", "not ", "1 }}"},
        {"{{ ", "f(", " }}"},
        {"{{ ", "1 is eq a[", " }}"},
        {"{{ ", "1 if 0 else ", "1 }}"},
        {"{{ 1", "+1", " }}"},
        {"{{ 1", "|abs", " }}"},
        {"{% filter trim", "|trim", " %}{% endfilter %}"},
        {"", "{% if 1 %}", ""},
        {"{% set ", "(", " %}"},
        {"{{ 'a' | map(", "'map',", "'trim') }}"},
        {"{% macro m() %}{% for x in 'a' if m() %}{% endfor %}{% endmacro %}{{ m() }}", "", ""},
        {"{% macro m(a=m()) %}{% endmacro %}{{ m() }}", "", ""},
        {"{% for x in 'a' recursive %}{{ loop(x) }}{% endfor %}", "", ""},
        {"{% set ns = namespace() %}{% set ns.self = ns %}{{ ns }}", "", ""},
        {NEST("[]", "[ns.x]") "{{ ns.x }}", "", ""},
        {NEST("{}", "{'a': ns.x}") "{{ ns.x | tojson }}", "", ""},
        {NEST("[]", "[ns.x]") "{{ ns.x == ns.x[0] }}", "", ""},
        {NEST("[]", "[ns.x, 1]") "{{ ns.x < [ns.x] }}", "", ""},
        {NEST("()", "(ns.x,)") "{{ {ns.x: 1} }}", "", ""},
    };
    for (size_t i = 0; i < HX_COUNT(cases); i++) {
        hx_buffer source = {0};
        hx_buffer_append_text(&source, cases[i][0]);
        for (int count = 0; count < 20000; count++)
            hx_buffer_append_text(&source, cases[i][1]);
        hx_buffer_append_text(&source, cases[i][2]);
        assert_fails(render_on_small_stack(source.data), HEARTH_INVALID_INPUT, "it nests too deeply");
        hx_buffer_free(&source);
    }
    assert_ok(try_render("{% macro m(n) %}{% if n %}{{ 'a' + m(n - 1) }}{% endif %}{% endmacro %}{{ m(20) }}"));
}

TEST(size_is_limited) {
    assert_fails(try_render("{{ 'ab' * 9223372036854775807 }}"), HEARTH_INVALID_INPUT, "a text of over 64 MiB");
    assert_fails(try_render("{% set a = 'a' * 1000000 %}" REPEAT(100, "{{ a }}")), HEARTH_INVALID_INPUT, "64 MiB");
    assert_fails(render_within(hx_string_of("{{ (range(100000) | list) * 1000 }}"), (limits){1 << 30, 1 << 30}, NULL),
                 HEARTH_INVALID_INPUT, "too long a list");
    char *source = hx_alloc(JINJA_MAX_SOURCE + 2, 1);
    memset(source, 'a', JINJA_MAX_SOURCE);
    assert_ok(try_render(source));
    source[JINJA_MAX_SOURCE] = 'a';
    assert_fails(try_render(source), HEARTH_INVALID_INPUT, "over 1 MiB");
    hx_free(source);
}

TEST(work_inside_one_operation_counts_as_steps) {
    static const char *const sources[] = {
        REPEAT(1000, REPEAT(1000, REPEAT(1000, ""))),
        "{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(25) }}",
        "{% set ns = namespace(x=[]) %}" REPEAT(60, "{% set ns.x = [ns.x, ns.x] %}") "{{ ns.x == ns.x }}",
        "{% set a = 'a' * 100000 %}{{ (a + 'b') in (a * 3) }}",
        "{% set a = 'a' * 100000 %}{{ a.strip('b' * 100000 + 'a') }}",
        "{% set a = 'a' * 1000000 %}" REPEAT(1000, "{% set b = a | length %}"),
        "{{ range(100000) | unique | list }}",
    };
    for (size_t i = 0; i < HX_COUNT(sources); i++)
        assert_fails(render_within(hx_string_of(sources[i]), (limits){2000000, 1 << 30}, NULL), HEARTH_INVALID_INPUT,
                     "it takes too many steps");
    assert_fails(try_render(sources[0]), HEARTH_INVALID_INPUT, "it takes too many steps");
}

#define GROW(start, step)                                                                                             \
    hx_string_of("{% set ns = namespace(x=" start ") %}" REPEAT(20000, "{% set ns.x = " step " %}") "{{ ns.x|length " \
                                                                                                    "}}")

TEST(repeated_concatenation_takes_linear_steps) {
    limits linear = {5000000, 64 << 20};
    assert_ok(render_within(GROW("''", "ns.x + '<' + 'a' * 98 + '>'"), linear, "2000000"));
    assert_ok(render_within(GROW("''", "'a' * 100 ~ ns.x"), linear, "2000000"));
    assert_ok(render_within(GROW("''", "'a' * 50 + ns.x + 'b' * 50"), linear, "2000000"));
    assert_ok(render_within(GROW("[]", "ns.x + [i]"), linear, "20000"));
}

TEST(loops_free_their_garbage_and_nothing_else) {
    limits small = {1000000000, 4 << 20};
    assert_ok(render_within(GROW("''", "(ns.x + 'a ') | trim"), small, "20000"));
    assert_fails(render_within(GROW("[]", "ns.x + ['a' * 999 ~ i]"), small, NULL), HEARTH_INVALID_INPUT,
                 "it needs too much memory");
    /* While the inner loop collects, values are held by a half-done expression, an argument, a closure, an outer
     * output and a loop's own state. */
    const char *source =
        "{% macro churn(held) %}{{ 'a' ~ 1 }}{% for i in range(300) if [i ~ ''] %}{% set waste = 'x' * 9999 %}"
        "{% set ns.last = {'i': [i ~ '!']} %}{% if loop.changed(i ~ '') and loop.last %}{{ held ~ i }}{% endif %}"
        "{% endfor %}{% endmacro %}{% set ns = namespace() %}"
        "{% for n in range(2) %}{% macro get() %}{{ own }}{% endmacro %}{% set own = 'o' ~ n %}{% set ns.get = get %}"
        "{{ 'b' ~ n }}{{ ['c' ~ n, churn('d' ~ n), ns.last] }}{% endfor %}{{ ns.get() }}";
    assert_ok(render_within(hx_string_of(source), small,
                            "b0['c0', 'a1d0299', {'i': ['299!']}]b1['c1', 'a1d1299', {'i': ['299!']}]o1"));
}

/* Each limit is raised until it is enough, so the engine fails at nearly every point on the way. */
TEST(a_limit_may_strike_anywhere) {
    hx_string source = hx_string_of(TOUR_TEMPLATE);
    hearth_error *error;
    for (uint64_t steps = 0; (error = render_within(source, (limits){steps, 1 << 30}, NULL)); steps += 7)
        assert_fails(error, HEARTH_INVALID_INPUT, "it takes too many steps");
    for (size_t memory = 0; (error = render_within(source, (limits){1 << 30, memory}, NULL)); memory += 128)
        assert_fails(error, HEARTH_INVALID_INPUT, "it needs too much memory");
}

static size_t rendered_count;

static void survives(hx_string source) {
    hearth_error *error = render_within(source, (limits){300000, 16 << 20}, NULL);
    if (error)
        assert_fails(error, HEARTH_INVALID_INPUT, "the chat template");
    else
        rendered_count++;
}

/* Copies short stretches over others, which keeps more templates parsable than changing bytes does. */
static void check_splices(hx_string sound, size_t rounds, uint64_t *seed) {
    for (size_t round = 0; round < rounds; round++) {
        size_t at = random_below(seed, sound.size), from = random_below(seed, sound.size);
        size_t removed = random_below(seed, HX_MIN(sound.size - at, 8));
        hx_buffer source = {0};
        hx_buffer_append(&source, sound.data, at);
        hx_buffer_append(&source, sound.data + from, random_below(seed, HX_MIN(sound.size - from, 12)));
        hx_buffer_append(&source, sound.data + at + removed, sound.size - at - removed);
        survives((hx_string){source.data, source.size});
        hx_buffer_free(&source);
    }
}

TEST(a_damaged_tour_renders_or_fails) {
    hx_string tour = hx_string_of(TOUR_TEMPLATE);
    uint64_t seed = 1;
    rendered_count = 0;
    for_each_cut(tour, survives);
    for_each_mutation(tour, 100, 500, survives);
    check_splices(tour, 3000, &seed);
    assert_true(rendered_count > 100);
}

TEST(damaged_real_templates_render_or_fail) {
    require_shared_data();
    hx_arena arena = {0};
    const char **names;
    size_t count;
    uint64_t seed = 2;
    rendered_count = 0;
    assert_ok(hx_folder_list(&arena, SHARED_DATA "/templates", &names, &count));
    for (size_t i = 0; i < count; i++) {
        hx_buffer source = {0};
        assert_ok(hx_file_read(hx_path_join(&arena, SHARED_DATA "/templates", names[i]), SIZE_MAX, &source));
        check_splices((hx_string){source.data, source.size}, 100, &seed);
        hx_buffer_free(&source);
    }
    assert_true(rendered_count > 100);
    hx_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_name_their_line_and_cause),
        cmocka_unit_test(depth_is_limited_within_a_small_stack),
        cmocka_unit_test(size_is_limited),
        cmocka_unit_test(work_inside_one_operation_counts_as_steps),
        cmocka_unit_test(repeated_concatenation_takes_linear_steps),
        cmocka_unit_test(loops_free_their_garbage_and_nothing_else),
        cmocka_unit_test(a_limit_may_strike_anywhere),
        cmocka_unit_test(a_damaged_tour_renders_or_fails),
        cmocka_unit_test(damaged_real_templates_render_or_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
