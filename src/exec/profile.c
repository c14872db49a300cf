#include "exec/profile.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/os/machine.h"
#include "base/os/thread.h"
#include "exec/work.h"
#include "graph/operator_info.h"

/* Once so many totals exist, weights of yet another shape count under their operator alone. */
enum { MOST_DETAILED = 1024, MOST_TOTALS = MOST_DETAILED + HX_PHASE_COUNT * HX_OP_COUNT };

/* What calls are grouped by. It has no padding, so its bytes are a key. */
typedef struct kind {
    size_t phase, op, is_gated;
    struct {
        size_t type, rows, columns;
    } weights[HX_LINEAR_MAX_WEIGHTS];
} kind;

typedef struct total {
    kind kind;
    size_t calls;
    int64_t nanoseconds;
    hx_work work;
} total;

typedef struct traced_call {
    const total *total;
    int64_t start, end; /* in nanoseconds since the profile was made */
    hx_work work;
} traced_call;

struct hx_profile {
    double origin;
    hx_lock *lock; /* guards all below */
    hx_map indices;
    size_t total_count, call_count;
    total totals[MOST_TOTALS];
    traced_call calls[HX_MOST_TRACED_CALLS];
};

static const char *const phase_names[HX_PHASE_COUNT] = {
    [HX_PHASE_GRAPH] = "graph", [HX_PHASE_PROMPT] = "prompt", [HX_PHASE_DECODE] = "decode"};

hearth_error *hx_profile_create(hx_profile **created) {
    hx_profile *profile = hx_alloc(1, sizeof *profile);
    if (!profile)
        return hx_no_memory();
    profile->origin = hx_seconds();
    hearth_error *error =
        hx_map_reserve(&profile->indices, MOST_TOTALS) ? hx_lock_create(&profile->lock) : hx_no_memory();
    if (error)
        hx_profile_free(profile);
    else
        *created = profile;
    return error;
}

void hx_profile_free(hx_profile *profile) {
    if (!profile)
        return;
    hx_lock_free(profile->lock);
    hx_map_free(&profile->indices);
    hx_free(profile);
}

/* ---- Recording ---- */

static void set_weight(kind *of_node, size_t index, const hx_tensor *weight) {
    size_t rows = weight->shape.dims[0];
    of_node->weights[index].type = weight->type;
    of_node->weights[index].rows = rows;
    of_node->weights[index].columns = rows ? hx_shape_count(&weight->shape) / rows : 0;
}

static kind kind_of(const hx_node *node, const hx_run *run) {
    kind of_node = {run->phase, node->op, .is_gated = node->op == HX_OP_LINEAR && node->attributes.linear.gated};
    for (size_t i = 0; node->op == HX_OP_LINEAR && i < hx_linear_weight_count(node); i++)
        set_weight(&of_node, i, hx_node_input(node, run->tensors, HX_LINEAR_WEIGHT + 2 * i));
    if (node->op == HX_OP_CONV)
        set_weight(&of_node, 0, hx_node_input(node, run->tensors, HX_CONV_WEIGHT));
    if (node->op == HX_OP_EXPERTS)
        set_weight(&of_node, 0, hx_node_input(node, run->tensors, HX_EXPERTS_WEIGHTS));
    return of_node;
}

static hx_string key_of(const kind *calls) {
    return (hx_string){(const char *)calls, sizeof *calls};
}

/* NULL without memory. */
static total *total_for(hx_profile *profile, kind calls) {
    int32_t index = hx_map_get(&profile->indices, key_of(&calls));
    if (index < 0 && profile->total_count >= MOST_DETAILED) {
        calls = (kind){calls.phase, .op = calls.op};
        index = hx_map_get(&profile->indices, key_of(&calls));
    }
    if (index >= 0)
        return &profile->totals[index];
    total *added = &profile->totals[profile->total_count];
    added->kind = calls;
    if (!hx_map_put(&profile->indices, key_of(&added->kind), (int32_t)profile->total_count))
        return NULL;
    profile->total_count++;
    return added;
}

static hearth_error *record(hx_profile *profile, kind of_node, traced_call call) {
    hx_lock_acquire(profile->lock);
    total *sum = total_for(profile, of_node);
    if (sum) {
        sum->calls++;
        sum->nanoseconds += call.end - call.start;
        sum->work.bytes += call.work.bytes;
        sum->work.multiply_adds += call.work.multiply_adds;
        call.total = sum;
        if (profile->call_count < HX_MOST_TRACED_CALLS)
            profile->calls[profile->call_count] = call;
        profile->call_count++;
    }
    hx_lock_release(profile->lock);
    return sum ? NULL : hx_no_memory();
}

static int64_t now(const hx_profile *profile) {
    return (int64_t)(1e9 * (hx_seconds() - profile->origin));
}

hearth_error *hx_profile_run(hx_provider *provider, const hx_node *nodes, size_t count, hx_run *run) {
    for (const hx_node *node = nodes; node < nodes + count; node++) {
        traced_call call = {.start = now(provider->profile)};
        HX_TRY(provider->calls->run(provider, node, 1, run));
        call.end = now(provider->profile);
        if (!hx_node_has_work(node, run->tensors))
            continue;
        HX_TRY(hx_work_of(provider, node, run, &call.work));
        HX_TRY(record(provider->profile, kind_of(node, run), call));
    }
    return NULL;
}

/* ---- Writing ---- */

/* Such as "Q4_0 576x576 + 192x576 + Q8_0 192x576", or with "*" between a gate and what it gates. */
static void describe_weights(const kind *calls, hx_buffer *text) {
    for (size_t i = 0; i < HX_LINEAR_MAX_WEIGHTS && calls->weights[i].rows; i++) {
        if (i)
            hx_buffer_append_text(text, calls->is_gated ? " * " : " + ");
        if (!i || calls->weights[i].type != calls->weights[i - 1].type)
            hx_buffer_format(text, "%s ", hx_type_name((hx_type)calls->weights[i].type));
        hx_buffer_format(text, "%zux%zu", calls->weights[i].rows, calls->weights[i].columns);
    }
}

static const char *operator_name(const kind *calls) {
    return hx_operator_info_of((hx_operator)calls->op)->name;
}

static void put_work(hx_json_writer *out, hx_work work) {
    hx_json_put_double(out, "bytes", work.bytes);
    hx_json_put_double(out, "multiply_adds", work.multiply_adds);
}

static void put_total(hx_json_writer *out, const total *sum) {
    hx_buffer weights = {0};
    describe_weights(&sum->kind, &weights);
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "phase", phase_names[sum->kind.phase]);
    hx_json_put_text(out, "operator", operator_name(&sum->kind));
    hx_json_put_text(out, "weights", weights.data);
    hx_json_put_uint(out, "calls", sum->calls);
    hx_json_put_double(out, "seconds", (double)sum->nanoseconds / 1e9);
    put_work(out, sum->work);
    hx_json_end_object(out);
    out->buffer.failed |= weights.failed;
    hx_buffer_free(&weights);
}

static int compare_totals(const void *a, const void *b) {
    const total *first = a, *second = b;
    if (first->kind.phase != second->kind.phase)
        return first->kind.phase < second->kind.phase ? -1 : 1;
    return (first->nanoseconds < second->nanoseconds) - (first->nanoseconds > second->nanoseconds);
}

void hx_profile_write_totals(hx_profile *profile, hx_json_writer *out) {
    total *sorted = hx_alloc(MOST_TOTALS, sizeof *sorted);
    if (!sorted) {
        out->buffer.failed = true;
        return;
    }
    hx_lock_acquire(profile->lock);
    size_t count = profile->total_count, calls = profile->call_count;
    memcpy(sorted, profile->totals, count * sizeof *sorted);
    hx_lock_release(profile->lock);

    qsort(sorted, count, sizeof *sorted, compare_totals);
    hx_json_begin_object(out, NULL);
    hx_json_begin_array(out, "operators");
    for (size_t i = 0; i < count; i++)
        put_total(out, &sorted[i]);
    hx_json_end_array(out);
    hx_json_put_uint(out, "untraced_calls", calls - HX_MIN(calls, HX_MOST_TRACED_CALLS));
    hx_json_end_object(out);
    hx_free(sorted);
}

/* A viewer drops calls that overlap on one track, as those of concurrent callers would. */
typedef struct tracks {
    int64_t *ends;
    size_t count, capacity;
} tracks;

static bool find_track(tracks *all, const traced_call *call, size_t *track) {
    for (*track = 0; *track < all->count && all->ends[*track] > call->start;)
        ++*track;
    if (!HX_RESERVE(all->ends, all->capacity, *track + 1))
        return false;
    all->count = HX_MAX(all->count, *track + 1);
    all->ends[*track] = call->end;
    return true;
}

static void put_call(hx_json_writer *out, const traced_call *call, size_t track, hx_buffer *name) {
    const kind *of_call = &call->total->kind;
    hx_buffer_cut(name, 0);
    hx_buffer_format(name, "%s%s", operator_name(of_call), of_call->weights[0].rows ? " " : "");
    describe_weights(of_call, name);
    out->buffer.failed |= name->failed;
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "name", hx_buffer_text(name));
    hx_json_put_text(out, "cat", phase_names[of_call->phase]);
    hx_json_put_text(out, "ph", "X");
    hx_json_put_double(out, "ts", (double)call->start / 1e3);
    hx_json_put_double(out, "dur", (double)(call->end - call->start) / 1e3);
    hx_json_put_uint(out, "pid", 1);
    hx_json_put_uint(out, "tid", 1 + track);
    hx_json_begin_object(out, "args");
    put_work(out, call->work);
    hx_json_end_object(out);
    hx_json_end_object(out);
}

/* A recorded call and its total's kind never change, so the model may run on meanwhile. */
void hx_profile_write_trace(hx_profile *profile, hx_json_writer *out) {
    hx_lock_acquire(profile->lock);
    size_t count = HX_MIN(profile->call_count, HX_MOST_TRACED_CALLS);
    hx_lock_release(profile->lock);

    tracks all = {0};
    hx_buffer name = {0};
    hx_json_begin_object(out, NULL);
    hx_json_begin_array(out, "traceEvents");
    for (size_t i = 0, track; i < count && !out->buffer.failed; i++)
        if (find_track(&all, &profile->calls[i], &track))
            put_call(out, &profile->calls[i], track, &name);
        else
            out->buffer.failed = true;
    hx_json_end_array(out);
    hx_json_end_object(out);
    hx_buffer_free(&name);
    hx_free(all.ends);
}
