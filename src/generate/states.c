#include "generate/states.h"

#include <math.h>
#include <string.h>

enum {
    SEQUENCE_BYTES = 256 << 20, /* what one sequence's snapshots should stay within */
    BUDGET_SHARE = 4,           /* likewise */
    LANDMARK_STEP = 256,
    PROMPT_TAIL = 8 /* a chat's next prompt often differs in the last tokens of this one */
};

hx_states hx_states_start(hx_provider *provider, size_t state_bytes, size_t budget) {
    size_t affordable = HX_MIN(SEQUENCE_BYTES, budget / BUDGET_SHARE) / HX_MAX(state_bytes, 1);
    return (hx_states){hx_page_pool_start(provider, HX_PAGE_KINDS, state_bytes, budget),
                       HX_MAX(HX_STEP_STATES, HX_MIN(affordable, HX_MOST_SNAPSHOTS))};
}

size_t hx_states_resume_point(const hx_states *states, const hx_sequence *sequence, size_t length) {
    size_t point = states->pool.page_bytes ? 0 : length;
    for (size_t i = 0; i < sequence->snapshot_count && sequence->snapshots[i].length <= length; i++)
        point = sequence->snapshots[i].length;
    return point;
}

/* ---- Dropping ---- */

static void drop(hx_states *states, hx_sequence *sequence, size_t index) {
    hx_snapshot *dropped = &sequence->snapshots[index];
    hx_page_give_back(&states->pool, dropped->page);
    memmove(dropped, dropped + 1, (--sequence->snapshot_count - index) * sizeof *dropped);
}

void hx_states_cut(hx_states *states, hx_sequence *sequence, size_t length) {
    while (sequence->snapshot_count && sequence->snapshots[sequence->snapshot_count - 1].length > length)
        drop(states, sequence, sequence->snapshot_count - 1);
}

/* The one that leaves the smallest gap for its age, so that they thin out towards the start. */
static size_t least_useful(const hx_sequence *sequence) {
    const hx_snapshot *all = sequence->snapshots;
    size_t least = 0, newest = sequence->snapshot_count - 1;
    double lowest = INFINITY;
    for (size_t i = 0; i < newest; i++) {
        double gap = (double)(all[i + 1].length - (i ? all[i - 1].length : 0));
        double use = gap / (double)(all[newest].length - all[i].length + LANDMARK_STEP);
        least = use < lowest ? i : least;
        lowest = fmin(use, lowest);
    }
    return least;
}

/* Keeps the newest, and of the others only the first in each page. */
static void thin_out(hx_states *states, hx_sequence *sequence, size_t most) {
    const hx_snapshot *all = sequence->snapshots;
    for (size_t after = sequence->snapshot_count; after-- > 2;)
        if (all[after - 1].length / HX_PAGE_POSITIONS == all[after - 2].length / HX_PAGE_POSITIONS)
            drop(states, sequence, after - 1);
    while (sequence->snapshot_count > most)
        drop(states, sequence, least_useful(sequence));
}

/* ---- Adding ---- */

static hearth_error *append(hx_states *states, hx_sequence *sequence, size_t length) {
    int32_t page;
    HX_TRY(hx_page_take(&states->pool, &page));
    sequence->snapshots[sequence->snapshot_count++] = (hx_snapshot){length, page};
    return NULL;
}

hearth_error *hx_states_add(hx_states *states, hx_sequence *sequence, size_t length) {
    thin_out(states, sequence, states->most - 1);
    return append(states, sequence, length);
}

static size_t last_landmark(const hx_request *request) {
    return (request->count - HX_MIN(request->count, PROMPT_TAIL)) / HX_PAGE_POSITIONS * HX_PAGE_POSITIONS;
}

bool hx_is_landmark(const hx_request *request, size_t length) {
    return length % LANDMARK_STEP == 0 || length == last_landmark(request);
}

/* Where else than at its end a step should keep the state: before drafts, which may be rejected, or at a landmark. */
static size_t mark_of(const hx_request *request, size_t end) {
    if (request->first_wanted + 1 < end)
        return request->first_wanted + 1;
    return last_landmark(request) <= end ? last_landmark(request) : end - end % LANDMARK_STEP;
}

hearth_error *hx_states_prepare(hx_states *states, const hx_request *request, size_t end) {
    hx_sequence *sequence = request->sequence;
    size_t mark = mark_of(request, end);
    bool is_marked = sequence->computed < mark && mark < end;
    if (!states->pool.page_bytes)
        return NULL;
    hx_states_cut(states, sequence, sequence->computed);
    thin_out(states, sequence, states->most - 1 - is_marked);
    if (is_marked)
        HX_TRY(append(states, sequence, mark));
    return append(states, sequence, end);
}

void hx_states_describe(const hx_sequence *sequence, int32_t row[HX_STATE_FIELDS]) {
    row[HX_STATE_BEFORE] = row[HX_STATE_AFTER] = row[HX_STATE_AT_MARK] = HX_NO_PAGE;
    row[HX_STATE_MARK] = 0;
    for (size_t i = 0; i < sequence->snapshot_count; i++) {
        hx_snapshot snapshot = sequence->snapshots[i];
        if (snapshot.length <= sequence->computed) {
            row[HX_STATE_BEFORE] = snapshot.page;
        } else if (i + 1 == sequence->snapshot_count) {
            row[HX_STATE_AFTER] = snapshot.page;
        } else {
            row[HX_STATE_AT_MARK] = snapshot.page;
            row[HX_STATE_MARK] = (int32_t)(snapshot.length - sequence->computed);
        }
    }
}

/* ---- Sharing ---- */

void hx_states_borrow(hx_states *states, hx_sequence *sequence, const hx_sequence *lender, size_t length) {
    for (size_t i = 0; i < lender->snapshot_count && lender->snapshots[i].length <= length; i++) {
        sequence->snapshots[sequence->snapshot_count++] = lender->snapshots[i];
        states->pool.holders[lender->snapshots[i].page]++;
    }
}

size_t hx_states_share_of(const hx_states *states, const hx_sequence *sequence) {
    size_t bytes = 0;
    for (size_t i = 0; i < sequence->snapshot_count; i++)
        bytes += states->pool.page_bytes / states->pool.holders[sequence->snapshots[i].page];
    return bytes;
}

uint64_t hx_states_bytes_with(const hx_states *states, const hx_sequence *sequence) {
    size_t missing = states->most;
    for (size_t i = 0; i < sequence->snapshot_count; i++)
        missing -= states->pool.holders[sequence->snapshots[i].page] == 1;
    return (uint64_t)(states->pool.used_count + missing) * states->pool.page_bytes;
}
