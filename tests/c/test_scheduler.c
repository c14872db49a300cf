/* Who gets a step's room, and who gets the pages when the provider runs out. */
#include "api/model.h"
#include "generate/prefixes.h"
#include "support/test.h"
#include "support/tiny_model.h"

enum { LONG = 900, SHORT = 40 };
static int32_t tokens[LONG + SHORT];

static hx_request prompt_of(hx_sequence *sequence, const int32_t *ids, size_t count) {
    static float logits[TINY_VOCABULARY];
    return (hx_request){sequence, ids, count, count, count - 1, logits, .is_prompt = true};
}

/* The long prompt takes 15 steps, which a token a step would not get the short one through. */
TEST(a_short_prompt_overtakes_a_long_one) {
    hearth_model *model = open_model_with(tiny_file((tiny_spec){0}), "{\"prefill_chunk\": 64}");
    hx_sequence older = {0}, younger = {0};
    hx_request requests[] = {prompt_of(&older, tokens, LONG), prompt_of(&younger, tokens + LONG, SHORT)};
    assert_ok(hx_tier_compute_all(model->tier, requests, 2));
    assert_true(requests[0].neighbours == 0 && requests[1].neighbours == 1);
    hx_tier_release(model->tier, &older);
    hx_tier_release(model->tier, &younger);
    hearth_model_free(model);
}

TEST(a_cancelled_request_fails_alone) {
    hearth_model *model = open_model_with(tiny_file((tiny_spec){0}), "{}");
    const atomic_bool cancelled = true;
    hx_sequence leaving = {0}, staying = {0};
    hx_request requests[] = {prompt_of(&leaving, tokens, LONG), prompt_of(&staying, tokens, SHORT)};
    requests[0].cancelled = &cancelled;
    assert_fails(hx_tier_compute_all(model->tier, requests, 2), HEARTH_CANCELLED, "interrupted");
    assert_true(leaving.computed == 0 && staying.computed == SHORT);
    hx_tier_release(model->tier, &leaving);
    hx_tier_release(model->tier, &staying);
    hearth_model_free(model);
}

/* ---- A device with room for three pages, and no budget ---- */

enum { PAGE_BYTES = 8 << 20 /* a slab each */ };
static size_t free_pages = 3;

static void *allocate(hx_provider *provider, __attribute__((unused)) size_t size) {
    if (!free_pages)
        return NULL;
    free_pages--;
    return provider;
}

static void release(__attribute__((unused)) hx_provider *provider, __attribute__((unused)) void *memory,
                    __attribute__((unused)) size_t size) {
    free_pages++;
}

static hearth_error *grow(hx_prefixes *prefixes, hx_sequence *sequence, size_t pages, bool *must_wait) {
    hx_request request = prompt_of(sequence, tokens, pages * HX_PAGE_POSITIONS);
    if (!sequence->is_listed)
        hx_prefixes_admit(prefixes, &request);
    sequence->is_queued = true;
    HX_TRY(hx_prefixes_extend(prefixes, &request, request.count, must_wait));
    if (!*must_wait)
        hx_advance(&request, request.count);
    return NULL;
}

TEST(only_an_answer_that_is_alone_fails_on_a_full_device) {
    static const hx_provider_class calls = {.allocate = allocate, .release = release};
    static const hx_page_layout layout = {.kind_bytes = {PAGE_BYTES}, .page_bytes = PAGE_BYTES};
    hx_provider provider = {.calls = &calls};
    hx_prefixes prefixes = {hx_kv_start(&layout, &provider, SIZE_MAX, LONG), .ownerless_bytes = SIZE_MAX};
    hx_sequence gone = {.is_shared = true}, older = {0}, younger = {0};
    bool must_wait;
    assert_ok(grow(&prefixes, &gone, 3, &must_wait));
    hx_prefixes_release(&prefixes, &gone);
    assert_ok(grow(&prefixes, &older, 2, &must_wait));
    assert_ok(grow(&prefixes, &younger, 1, &must_wait));
    assert_true(!must_wait && older.page_count == 2 && younger.page_count == 1);
    assert_ok(grow(&prefixes, &younger, 2, &must_wait));
    assert_true(must_wait && older.page_count == 2);
    assert_ok(grow(&prefixes, &older, 3, &must_wait));
    assert_true(!must_wait && older.page_count == 3 && younger.page_count == 0);
    assert_fails(grow(&prefixes, &older, 4, &must_wait), HEARTH_OUT_OF_MEMORY, "memory");
    hx_prefixes_free(&prefixes);
    assert_int_equal(free_pages, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_prompt_overtakes_a_long_one),
        cmocka_unit_test(a_cancelled_request_fails_alone),
        cmocka_unit_test(only_an_answer_that_is_alone_fails_on_a_full_device),
    };
    random_tokens(&(uint64_t){3}, tokens, HX_COUNT(tokens));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
