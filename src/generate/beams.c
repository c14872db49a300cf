#include "generate/beams.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct beam {
    hx_answer answer;
    size_t strand;
    const float *logits;
    float normaliser;
} beam;

typedef struct group {
    beam *live, *next;   /* [width] each */
    hx_answer *finished; /* [width], best first */
    size_t live_count, finished_count;
} group;

/* A beam and a token for it. */
typedef struct extension {
    float rank, total;
    size_t parent;
    int32_t token;
} extension;

struct hx_beams {
    const hx_language *language;
    const hx_search *search;
    hx_strands *strands;
    hx_sampler *sampler;
    size_t width; /* of a group */
    size_t kept;  /* extensions: enough that `width` of them go on, however many end */
    bool is_running;

    group *groups;
    beam *beams;
    hx_answer *finished, spare;
    extension *extensions; /* [width][kept] */
    int32_t *taken;        /* this step's tokens of the groups so far */
    size_t taken_count;
    bool *is_strand_used;
};

hearth_error *hx_beams_create(const hx_language *language, const hx_search *search, hx_strands *strands,
                              hx_sampler *sampler, hx_beams **beams) {
    hx_beams *self = *beams = hx_alloc(1, sizeof *self);
    if (!self)
        return hx_no_memory();
    size_t width = search->beams / search->groups, kept = HX_MAX(2, 1 + language->ends.count) * width;
    *self = (hx_beams){language, search, strands, sampler, width, .kept = HX_MIN(kept, language->vocabulary)};
    self->groups = hx_alloc(search->groups, sizeof *self->groups);
    self->beams = hx_alloc(2 * search->beams, sizeof *self->beams);
    self->finished = hx_alloc(search->beams, sizeof *self->finished);
    self->extensions = hx_alloc(width * self->kept, sizeof *self->extensions);
    self->taken = hx_alloc(search->beams, sizeof *self->taken);
    self->is_strand_used = hx_alloc(search->beams, sizeof *self->is_strand_used);
    if (!self->groups || !self->beams || !self->finished || !self->extensions || !self->taken || !self->is_strand_used)
        return hx_no_memory();
    for (size_t i = 0; i < search->groups; i++)
        self->groups[i] = (group){.live = self->beams + 2 * i * width,
                                  .next = self->beams + (2 * i + 1) * width,
                                  .finished = self->finished + i * width};
    return NULL;
}

void hx_beams_free(hx_beams *beams) {
    if (!beams)
        return;
    for (size_t i = 0; beams->beams && i < 2 * beams->search->beams; i++)
        hx_answer_free(&beams->beams[i].answer);
    for (size_t i = 0; beams->finished && i < beams->search->beams; i++)
        hx_answer_free(&beams->finished[i]);
    hx_answer_free(&beams->spare);
    hx_free(beams->groups);
    hx_free(beams->beams);
    hx_free(beams->finished);
    hx_free(beams->extensions);
    hx_free(beams->taken);
    hx_free(beams->is_strand_used);
    hx_free(beams);
}

static void swap_answers(hx_answer *a, hx_answer *b) {
    hx_answer first = *a;
    *a = *b;
    *b = first;
}

/* ---- Extensions ---- */

static hearth_error *score_tokens(hx_beams *self, beam *parent) {
    hx_history history;
    float *scores = self->sampler->scores;
    HX_TRY(hx_log_normaliser(parent->logits, self->language->vocabulary, &parent->normaliser));
    HX_TRY(hx_answer_history(&parent->answer, self->language, &history));
    for (size_t i = 0; i < self->language->vocabulary; i++)
        scores[i] = parent->logits[i] - parent->normaliser;
    for (size_t i = 0; i < self->taken_count; i++)
        scores[self->taken[i]] -= self->search->diversity_penalty;
    hx_sampler_adjust(self->sampler, self->search, &history);
    return NULL;
}

static int by_falling_rank(const void *a, const void *b) {
    const extension *first = a, *second = b;
    if (first->rank != second->rank)
        return first->rank < second->rank ? 1 : -1;
    if (first->parent != second->parent)
        return first->parent < second->parent ? -1 : 1;
    return first->token - second->token;
}

static size_t list_likeliest(hx_beams *self, const beam *parent, size_t index, extension *list) {
    const hx_sampler *sampler = self->sampler;
    size_t count = hx_highest_scores(sampler->scores, sampler->vocabulary, self->kept, sampler->candidates);
    for (size_t i = 0; i < count; i++) {
        float total = parent->answer.total + sampler->candidates[i].weight;
        list[i] = (extension){total, total, index, sampler->candidates[i].token};
    }
    return count;
}

/* Ranking by score plus Gumbel noise is drawing without replacement. */
static size_t list_drawn(hx_beams *self, const beam *parent, size_t index, extension *list) {
    const hx_search *search = self->search;
    const hx_sampler *sampler = self->sampler;
    size_t drawable = hx_sampler_narrow(self->sampler, search, sampler->scores, self->kept / self->width), count = 0;
    for (size_t i = 0; i < drawable; i++) {
        int32_t token = sampler->candidates[i].token;
        double uniform = hx_uniform_draw(search->seed, parent->answer.tokens.count, (uint64_t)index << 32 | token);
        float total = parent->answer.total + (float)(sampler->scores[token] / search->temperature);
        extension drawn = {total - (float)log(-log(uniform + 0x1p-54 * (uniform < 0.5))), total, index, token};
        if (count == self->kept && by_falling_rank(&drawn, &list[count - 1]) > 0)
            continue;
        size_t at = count < self->kept ? count++ : count - 1;
        for (; at && by_falling_rank(&drawn, &list[at - 1]) < 0; at--)
            list[at] = list[at - 1];
        list[at] = drawn;
    }
    return count;
}

static hearth_error *list_extensions(hx_beams *self, group *own, size_t *count) {
    *count = 0;
    for (size_t i = 0; i < own->live_count; i++) {
        HX_TRY(score_tokens(self, &own->live[i]));
        *count +=
            (self->search->sample ? list_drawn : list_likeliest)(self, &own->live[i], i, self->extensions + *count);
    }
    qsort(self->extensions, *count, sizeof *self->extensions, by_falling_rank);
    *count = HX_MIN(*count, self->kept);
    /* Of those that were drawn, the likeliest go on. */
    for (size_t i = 0; i < *count; i++)
        self->extensions[i].rank = self->extensions[i].total;
    qsort(self->extensions, *count, sizeof *self->extensions, by_falling_rank);
    return NULL;
}

/* ---- A group's step ---- */

/* Takes the spare answer among the finished ones, in the place of one that it respells or else the worst, if it beats
 * that. */
static void keep_finished(hx_beams *self, group *own) {
    float score = hx_answer_score(&self->spare, self->search);
    size_t at = 0;
    while (at < HX_MIN(own->finished_count, self->width - 1) && !hx_answer_respells(&self->spare, &own->finished[at]))
        at++;
    if (at < own->finished_count && score <= hx_answer_score(&own->finished[at], self->search))
        return;
    own->finished_count += at == own->finished_count;
    swap_answers(&own->finished[at], &self->spare);
    for (; at && score > hx_answer_score(&own->finished[at - 1], self->search); at--)
        swap_answers(&own->finished[at], &own->finished[at - 1]);
}

/* A parent's first child goes on in its strand, so no strand that others borrow from is cut. */
static void assign_strands(hx_beams *self, group *own) {
    size_t free_strand = (size_t)(own - self->groups) * self->width;
    bool *is_used = self->is_strand_used;
    memset(is_used + free_strand, 0, self->width * sizeof *is_used);
    for (beam *child = own->live; child < own->live + own->live_count; child++) {
        bool is_first = !is_used[child->strand];
        is_used[child->strand] = true;
        child->strand = is_first ? child->strand : SIZE_MAX;
    }
    for (beam *child = own->live; child < own->live + own->live_count; child++) {
        if (child->strand != SIZE_MAX)
            continue;
        while (is_used[free_strand])
            free_strand++;
        child->strand = free_strand++;
    }
}

static bool can_improve(const hx_beams *self, const group *own) {
    if (own->finished_count < self->width)
        return true;
    float worst = hx_answer_score(&own->finished[self->width - 1], self->search);
    for (size_t i = 0; i < own->live_count && !self->search->early_stopping; i++)
        if (hx_answer_score(&own->live[i].answer, self->search) > worst)
            return true;
    return false;
}

static hearth_error *advance_group(hx_beams *self, group *own) {
    size_t count, next_count = 0;
    HX_TRY(list_extensions(self, own, &count));
    for (size_t rank = 0; rank < count && next_count < self->width; rank++) {
        const extension *chosen = &self->extensions[rank];
        const beam *parent = &own->live[chosen->parent];
        HX_TRY(hx_answer_copy(&self->spare, &parent->answer, self->search));
        HX_TRY(hx_answer_push(&self->spare, self->language, self->search,
                              (hx_choice){chosen->token, parent->logits, parent->normaliser}));
        self->spare.total = chosen->total;
        /* A beam that the limit cuts has taken its token as much as one that goes on. */
        bool has_stopped = hx_string_is(hx_string_of(self->spare.finish_reason), "stop");
        if (!has_stopped && (!self->spare.finish_reason || rank < self->width))
            self->taken[self->taken_count++] = chosen->token;
        if (!self->spare.finish_reason) {
            own->next[next_count].strand = parent->strand;
            swap_answers(&own->next[next_count++].answer, &self->spare);
        } else if (rank < self->width) {
            keep_finished(self, own);
        }
    }
    *own = (group){own->next, own->live, own->finished, next_count, own->finished_count};
    if (!can_improve(self, own))
        own->live_count = 0;
    assign_strands(self, own);
    return NULL;
}

/* ---- The search ---- */

static hearth_error *advance(hx_beams *self) {
    size_t live = 0, finished = 0;
    self->is_running = false;
    self->taken_count = 0;
    for (group *own = self->groups; own < self->groups + self->search->groups; own++) {
        HX_TRY(advance_group(self, own));
        live += own->live_count;
        finished += own->finished_count;
    }
    self->is_running = live > 0;
    return live || finished ? NULL : hx_nothing_to_choose();
}

hearth_error *hx_beams_begin(hx_beams *beams, const hx_answer *prompt, const float *logits) {
    beams->is_running = false;
    for (size_t i = 0; i < beams->search->groups; i++) {
        group *own = &beams->groups[i];
        HX_TRY(hx_answer_copy(&own->live[0].answer, prompt, beams->search));
        own->live[0].strand = i * beams->width;
        own->live[0].logits = logits;
        own->live_count = 1;
        own->finished_count = 0;
    }
    return advance(beams);
}

hearth_error *hx_beams_step(hx_beams *beams) {
    for (const group *own = beams->groups; own < beams->groups + beams->search->groups; own++)
        for (beam *live = own->live; live < own->live + own->live_count; live++) {
            HX_TRY(hx_strands_ask(beams->strands, live->strand, &live->answer.tokens, 0, false));
            live->logits = beams->strands->items[live->strand].logits;
        }
    HX_TRY(hx_strands_compute(beams->strands));
    return advance(beams);
}

bool hx_beams_are_running(const hx_beams *beams) {
    return beams->is_running;
}

static bool is_among(const hx_answer *answer, const hx_answer *others, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (hx_answer_respells(answer, &others[i]) ||
            (others[i].tokens.count == answer->tokens.count &&
             hx_common_tokens(others[i].tokens.ids, answer->tokens.ids, answer->tokens.count) == answer->tokens.count))
            return true;
    return false;
}

/* Two groups, or two end tokens, can lead to the same tokens. A repeat comes only after all that are new. */
static hx_answer *best_left(const hx_beams *self, const hx_answer *taken, size_t taken_count, group **owner) {
    hx_answer *best = NULL;
    bool best_is_new = false;
    for (group *own = self->groups; own < self->groups + self->search->groups; own++)
        for (hx_answer *answer = own->finished; answer < own->finished + own->finished_count; answer++) {
            bool is_new = !is_among(answer, taken, taken_count);
            if (best &&
                (is_new != best_is_new ? best_is_new
                                       : hx_answer_score(answer, self->search) <= hx_answer_score(best, self->search)))
                continue;
            best = answer;
            best_is_new = is_new;
            *owner = own;
        }
    return best;
}

size_t hx_beams_take_best(hx_beams *beams, hx_answer *answers) {
    size_t count = 0;
    group *owner;
    for (hx_answer *best; count < beams->search->returned && (best = best_left(beams, answers, count, &owner));) {
        swap_answers(&answers[count++], best);
        swap_answers(best, &owner->finished[--owner->finished_count]);
    }
    return count;
}
