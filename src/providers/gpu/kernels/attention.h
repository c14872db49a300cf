/* Fused attention over pages, texts or a batch. A group takes its keys in chunks of one for each lane, with a running
 * softmax, so no score ever reaches memory. The parts of a float4 of scores or weights are the group's queries. */
#ifndef HX_PROVIDERS_GPU_KERNELS_ATTENTION_H
#define HX_PROVIDERS_GPU_KERNELS_ATTENTION_H

#include "providers/gpu/kernels/pages.h"

SHARED float4 chunk_scores[HX_LANES];
SHARED float4 chunk_weights[HX_LANES];

/* Neighbouring rows of one sequence, text or item, for one head, and the keys that any of them sees. */
HX_STRUCT(query_run) {
    uint variant, first_row, count, owner, head, slice, first_key, end_key;
};

FUNCTION bool is_paged(uint variant) {
    return variant <= HX_GPU_PAGES_F32;
}

FUNCTION uint owner_of(hx_attention_arguments job, uint variant, uint row) {
    if (is_paged(variant))
        return load_word(job.pages.sequences, row);
    if (variant == HX_GPU_BATCH)
        return row / job.item_rows;
    uint text = 0U;
    for (uint end = job.pages.width; end - text > 1U;) {
        uint middle = (text + end) / 2U;
        if (load_word(job.pages.positions, middle) <= row)
            text = middle;
        else
            end = middle;
    }
    return text;
}

FUNCTION uint first_visible(hx_attention_arguments job, uint position) {
    return job.window > 0U && position >= job.window ? position + 1U - job.window : 0U;
}

FUNCTION query_run run_from(hx_attention_arguments job, uint variant, uint row, uint end_row, uint head, uint slice) {
    query_run run = {variant, row, 1U, owner_of(job, variant, row), head, slice, 0U, job.pages.width};
    while (row + run.count < end_row && owner_of(job, variant, row + run.count) == run.owner)
        run.count++;
    if (is_paged(variant)) {
        run.first_key = first_visible(job, load_word(job.pages.positions, row));
        run.end_key = load_word(job.pages.positions, row + run.count - 1U) + 1U;
    } else if (variant == HX_GPU_TEXTS) {
        run.first_key = load_word(job.pages.positions, run.owner);
        run.end_key = load_word(job.pages.positions, run.owner + 1U);
    }
    return run;
}

/* ---- Operands ---- */

FUNCTION bool has_trait(hx_attention_arguments job, uint operand, uint trait) {
    return (job.traits >> operand & trait) != 0U;
}

/* Which head of an operand [items, tokens, heads] it is. Outside a batch there is one item. */
FUNCTION uint head_index(hx_attention_arguments job, query_run run, uint operand, uint tokens, uint token) {
    uint item = run.variant != HX_GPU_BATCH || has_trait(job, operand, HX_GPU_ONE_ITEM) ? 0U : run.owner;
    uint row = item * tokens + token;
    return has_trait(job, operand, HX_GPU_ONE_HEAD) ? row : row * job.heads + run.head;
}

/* A run with fewer than four queries repeats its last. */
FUNCTION uint row_of(query_run run, uint query) {
    return run.first_row + min(query, run.count - 1U);
}

FUNCTION uint kv_head_of(hx_attention_arguments job, query_run run) {
    return run.head / (job.heads / job.pages.kv_heads);
}

FUNCTION float4 value_quad(hx_attention_arguments job, query_run run, uint key, uint quad) {
    if (is_paged(run.variant))
        return cached_quad(value_tile(job.pages, run.owner, kv_head_of(job, run), key), run.variant,
                           value_quad_index(key, quad, job.value_size));
    return quad_in_row(job.values, head_index(job, run, HX_GPU_VALUE_TRAITS, job.pages.width, key), job.value_size,
                       4U * quad);
}

/* ---- Scores ---- */

FUNCTION float bias_of(hx_attention_arguments job, query_run run, uint row, uint key) {
    hx_address mask = job.pages.positions, bias = job.pages.sequences;
    float sum = 0.0F;
    if (!is_absent(bias)) {
        uint at = has_trait(job, HX_GPU_BIAS_TRAITS, HX_GPU_ONE_ITEM) ? 0U : run.owner;
        at = has_trait(job, HX_GPU_BIAS_TRAITS, HX_GPU_ONE_HEAD) ? at : at * job.heads + run.head;
        at = has_trait(job, HX_GPU_BIAS_TRAITS, HX_GPU_ONE_QUERY) ? at : at * job.item_rows + row % job.item_rows;
        sum = load_float(bias, has_trait(job, HX_GPU_BIAS_TRAITS, HX_GPU_ONE_KEY) ? at : at * job.pages.width + key);
    }
    if (is_absent(mask))
        return sum;
    bool is_counts = (job.traits & HX_GPU_MASK_IS_COUNTS) != 0U;
    uint entry = load_word(mask, is_counts ? run.owner : run.owner * job.pages.width + key);
    bool is_padding = entry <= (is_counts ? key : 0U) || entry >= 0x80000000U;
    return is_padding ? sum + job.padding_score : sum;
}

FUNCTION float finished_score(hx_attention_arguments job, query_run run, uint query, uint key, float product) {
    float score = product * job.scale;
    if (run.variant == HX_GPU_BATCH)
        return score + bias_of(job, run, row_of(run, query), key);
    if (run.variant == HX_GPU_TEXTS)
        return score;
    uint position = load_word(job.pages.positions, row_of(run, query));
    return key > position || key < first_visible(job, position) ? minus_infinity() : capped(score, job.softcap);
}

FUNCTION float4 scores_of(hx_attention_arguments job, query_run run, uint key) {
    float sums[HX_GROUP_QUERIES] = {0.0F, 0.0F, 0.0F, 0.0F};
    if (key < run.first_key || key >= run.end_key)
        return quad_of(minus_infinity());
    hx_address keys = is_paged(run.variant) ? key_tile(job.pages, run.owner, kv_head_of(job, run), key) : job.keys;
    uint key_head = head_index(job, run, HX_GPU_KEY_TRAITS, job.pages.width, key);
    for (uint quad = 0U; 4U * quad < job.key_size; quad++) {
        float4 part = is_paged(run.variant) ? cached_quad(keys, run.variant, key_quad_index(key, quad))
                                            : quad_in_row(keys, key_head, job.key_size, 4U * quad);
        UNROLLED for (uint query = 0U; query < HX_GROUP_QUERIES; query++) {
            uint head = head_index(job, run, HX_GPU_QUERY_TRAITS, job.item_rows, row_of(run, query) % job.item_rows);
            if (query < run.count)
                sums[query] = plus_dot(sums[query], part, quad_in_row(job.queries, head, job.key_size, 4U * quad));
        }
    }
    return make_float4(finished_score(job, run, 0U, key, sums[0]), finished_score(job, run, 1U, key, sums[1]),
                       finished_score(job, run, 2U, key, sums[2]), finished_score(job, run, 3U, key, sums[3]));
}

/* ---- The softmax ---- */

FUNCTION float4 larger_of(float4 a, float4 b) {
    return make_float4(fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z), fmaxf(a.w, b.w));
}

FUNCTION float weight_of(float score, float highest) {
    return bits_of_float(score) == bits_of_float(minus_infinity()) ? 0.0F : expf(score - highest);
}

FUNCTION float4 weights_of(float4 scores, float4 highest) {
    return make_float4(weight_of(scores.x, highest.x), weight_of(scores.y, highest.y), weight_of(scores.z, highest.z),
                       weight_of(scores.w, highest.w));
}

FUNCTION void give_quad(hx_attention_arguments job, query_run run, uint query, uint quad, float4 sum, float highest,
                        float total) {
    uint head = (run.first_row + query) * job.heads + run.head;
    uint start = job.slices > 1U ? (head * job.slices + run.slice) * (job.value_size + 2U) : head * job.value_size;
    bool gives_zeros = (job.traits & HX_GPU_IGNORES_NAN) != 0U && (is_nan(total) || total == 0.0F);
    for (uint i = 0U; i < min(4U, job.value_size - 4U * quad); i++) {
        float value = job.slices > 1U ? part_of(sum, i) : part_of(sum, i) / total;
        store_float(job.result, start + 4U * quad + i, gives_zeros ? 0.0F : value);
    }
    if (job.slices > 1U && quad == 0U) {
        store_float(job.result, start + job.value_size, highest);
        store_float(job.result, start + job.value_size + 1U, total);
    }
}

/* Makes `quads` quads of each result. To mix the values the lanes form teams of so many, which share out the keys. */
FUNCTION void attend(hx_attention_arguments job, query_run run, uint lane, uint first_quad, uint quads) {
    uint teams = HX_LANES / quads, team = lane / quads, quad = first_quad + lane % quads;
    float4 highest = quad_of(minus_infinity());
    float4 sums[HX_GROUP_QUERIES] = {quad_of(0.0F), quad_of(0.0F), quad_of(0.0F), quad_of(0.0F)};
    float totals[HX_GROUP_QUERIES] = {0.0F, 0.0F, 0.0F, 0.0F};
    uint first_start = run.first_key - (is_paged(run.variant) ? run.first_key % HX_GPU_PAGE_POSITIONS : 0U);
    for (uint start = first_start + run.slice * HX_LANES; start < run.end_key; start += job.slices * HX_LANES) {
        uint count = min(HX_LANES, run.end_key - start), skipped = max(start, run.first_key) - start;
        float4 scores = scores_of(job, run, start + lane), before = highest;
        chunk_scores[lane] = scores;
        barrier();
        for (uint i = 0U; i < count; i++)
            highest = larger_of(highest, chunk_scores[i]);
        chunk_weights[lane] = weights_of(scores, highest);
        barrier();
        float4 fading = weights_of(before, highest);
        UNROLLED for (uint query = 0U; query < HX_GROUP_QUERIES; query++) {
            sums[query] = scaled(sums[query], part_of(fading, query));
            totals[query] *= part_of(fading, query);
        }
        for (uint i = team < teams ? skipped + team : count; i < count; i += teams) {
            float4 values = value_quad(job, run, start + i, quad), weights = chunk_weights[i];
            UNROLLED for (uint query = 0U; query < HX_GROUP_QUERIES; query++) {
                sums[query] = plus_scaled(sums[query], values, part_of(weights, query));
                totals[query] += part_of(weights, query);
            }
        }
    }
    for (uint query = 0U; query < run.count; query++) {
        barrier();
        chunk_scores[lane] = query == 0U ? sums[0] : query == 1U ? sums[1] : query == 2U ? sums[2] : sums[3];
        chunk_weights[lane] = make_float4(totals[0], totals[1], totals[2], totals[3]);
        barrier();
        float4 sum = quad_of(0.0F);
        float total = 0.0F;
        for (uint i = team == 0U ? 0U : teams; i < teams; i++) {
            sum = plus_scaled(sum, chunk_scores[i * quads + lane], 1.0F);
            total += part_of(chunk_weights[i * quads + lane], query);
        }
        if (team == 0U)
            give_quad(job, run, query, quad, sum, part_of(highest, query), total);
    }
    barrier();
}

FUNCTION void run_attention(hx_attention_arguments job, invocation self) {
    uint slice = self.group % job.slices, head = self.group / job.slices % job.heads;
    uint row = self.group / job.slices / job.heads * job.group_rows, end_row = min(row + job.group_rows, job.rows);
    uint quads = divide_up(job.value_size, 4U);
    while (row < end_row) {
        query_run run = run_from(job, self.variant, row, end_row, head, slice);
        for (uint first = 0U; first < quads; first += HX_LANES)
            attend(job, run, self.lane, first, min(HX_LANES, quads - first));
        row += run.count;
    }
}

/* A lane for each value of the result. */
FUNCTION void run_merge(hx_merge_arguments job, invocation self) {
    uint head = thread_of(self) / job.size, stride = job.size + 2U, start = head * job.slices * stride;
    float highest = minus_infinity(), sum = 0.0F, total = 0.0F;
    if (head >= job.heads)
        return;
    for (uint slice = 0U; slice < job.slices; slice++)
        highest = fmaxf(highest, load_float(job.parts, start + slice * stride + job.size));
    for (uint at = start; at < start + job.slices * stride; at += stride) {
        float weight = weight_of(load_float(job.parts, at + job.size), highest);
        sum += weight * load_float(job.parts, at + thread_of(self) % job.size);
        total += weight * load_float(job.parts, at + job.size + 1U);
    }
    store_float(job.result, thread_of(self), sum / total);
}

#endif
