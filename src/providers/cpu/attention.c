/* Attention over the paged cache.
 *
 * A query's softmax is taken separately over each segment of 256 absolute positions, and the segments are merged in
 * order. That order is the same whether a thread walks all segments for many tokens (a prompt) or the segments of one
 * token go to different threads (decoding), and so are the bits. */
#include <math.h>
#include <string.h>

#include "providers/cpu/cpu.h"

_Static_assert((int)HX_PAGE_POSITIONS == HX_TILE_POSITIONS && (int)HX_PAGE_HEAD_STEP == HX_HEAD_STEP,
               "a page is made of the kernels' tiles");

enum {
    SEGMENT = 256,
    SCORE_STRIDE = SEGMENT + 16, /* so that rows fall into different cache sets */
    BLOCK_QUERIES = 24           /* that share each read of a tile */
};

/* Consecutive tokens of one sequence. Its queries for one KV head are [token][head of the group]. */
typedef struct block {
    size_t first_row, tokens;
    size_t position;
    const int32_t *pages;
    size_t first_segment, end_segment;
    size_t first_task; /* when segments are tasks */
} block;

/* The softmax of each query over some positions: its highest score, its total weight and its weighted values. */
typedef struct partial {
    float *heads, *max, *total;
} partial;

typedef struct attention_job {
    const hx_cpu_call *call;
    const hx_attention_attributes *attention;
    const hx_cache_kernels *kernels;
    size_t group, head_size /* padded */, tile_bytes;
    size_t most_queries; /* of a block */
    block *blocks;
    size_t block_count;
    float *segment_results; /* when segments are tasks */
} attention_job;

/* ---- Places ---- */

static size_t partial_floats(const attention_job *job) {
    return hx_round_up(job->most_queries * (job->head_size + 2), 16);
}

static partial partial_at(const attention_job *job, float *memory, size_t index) {
    float *heads = memory + index * partial_floats(job), *max = heads + job->most_queries * job->head_size;
    return (partial){heads, max, max + job->most_queries};
}

typedef struct workspace {
    partial merged, part;
    float *queries, *scores;
} workspace;

static size_t workspace_bytes(const attention_job *job) {
    return (3 * partial_floats(job) + job->most_queries * SCORE_STRIDE) * sizeof(float);
}

static workspace workspace_of(const attention_job *job, size_t thread) {
    float *memory = hx_cpu_thread_scratch(job->call->cpu, thread);
    return (workspace){partial_at(job, memory, 0), partial_at(job, memory, 1), memory + 2 * partial_floats(job),
                       memory + 3 * partial_floats(job)};
}

/* The value tile follows it. */
static uint8_t *key_tile(const attention_job *job, const block *tokens, size_t kv_head, size_t position) {
    const hx_cache_view *cache = job->call->run->cache;
    hx_layer_place place = cache->layout->layers[job->attention->layer];
    int32_t page = tokens->pages[position / HX_PAGE_POSITIONS * HX_PAGE_KINDS + place.kind];
    return cache->addresses[place.kind][page] + place.offset + 2 * kv_head * job->tile_bytes;
}

static size_t first_visible(const attention_job *job, size_t position) {
    size_t window = job->attention->window;
    return window && position >= window ? position + 1 - window : 0;
}

/* Copies one head of an input, scaled and padded. */
static void read_head(const attention_job *job, size_t input, size_t row, size_t head, float scale, float *padded) {
    const hx_tensor *tensor = hx_cpu_input(job->call, input);
    size_t size = job->attention->head_size;
    const float *values = (const float *)tensor->data + row * hx_columns(tensor) + head * size;
    for (size_t i = 0; i < size; i++)
        padded[i] = values[i] * scale;
    for (size_t i = size; i < job->head_size; i++)
        padded[i] = 0;
    if (job->kernels->spread && input != HX_ATTENTION_VALUES)
        job->kernels->spread(padded, job->head_size);
}

/* ---- The steps ---- */

static void store_block(const attention_job *job, const block *tokens, size_t kv_head, const workspace *space) {
    float *key = space->merged.heads, *value = space->part.heads;
    for (size_t t = 0; t < tokens->tokens && hx_cpu_input_data(job->call, HX_ATTENTION_KEYS); t++) {
        size_t position = tokens->position + t;
        uint8_t *tile = key_tile(job, tokens, kv_head, position);
        read_head(job, HX_ATTENTION_KEYS, tokens->first_row + t, kv_head, 1, key);
        read_head(job, HX_ATTENTION_VALUES, tokens->first_row + t, kv_head, 1, value);
        job->kernels->store(key, value, job->head_size, position % HX_TILE_POSITIONS, tile, tile + job->tile_bytes);
    }
}

static void read_queries(const attention_job *job, const block *tokens, size_t kv_head, float *queries) {
    for (size_t query = 0; query < tokens->tokens * job->group; query++)
        read_head(job, HX_ATTENTION_QUERIES, tokens->first_row + query / job->group,
                  kv_head * job->group + query % job->group, job->attention->scale, queries + query * job->head_size);
}

/* Turns the scores of positions `start` up to `end` into weights. A query that sees none of them gets no weight. */
static void weigh(const attention_job *job, const block *tokens, size_t start, size_t end, float *scores,
                  partial result) {
    for (size_t query = 0; query < tokens->tokens * job->group; query++, scores += SCORE_STRIDE) {
        size_t position = tokens->position + query / job->group;
        size_t first = HX_MAX(start, first_visible(job, position)), last = HX_MIN(end, position + 1);
        if (first >= last) {
            memset(scores, 0, (end - start) * sizeof *scores);
            result.total[query] = 0;
            continue;
        }
        if (job->attention->softcap > 0)
            hx_cpu_cap(job->call->cpu, job->attention->softcap, scores + (first - start), last - first);
        for (size_t i = 0; i < first - start; i++)
            scores[i] = -INFINITY;
        for (size_t i = last - start; i < end - start; i++)
            scores[i] = -INFINITY;
        result.total[query] = job->call->cpu->kernels.exponentiate(scores, end - start, &result.max[query]);
    }
}

static void attend_segment(const attention_job *job, const block *tokens, size_t kv_head, size_t segment,
                           const workspace *space, partial result) {
    size_t block_end = tokens->position + tokens->tokens;
    size_t first = HX_MAX(segment * SEGMENT, first_visible(job, tokens->position));
    size_t end = HX_MIN(segment * SEGMENT + SEGMENT, block_end), start = first - first % HX_TILE_POSITIONS;
    hx_tile_job tile = {.head_size = job->head_size, .rows = tokens->tokens * job->group, .score_stride = SCORE_STRIDE};

    tile.heads = space->queries;
    for (size_t at = start, next; at < end; at = next) {
        next = at + HX_TILE_POSITIONS;
        tile.tile = key_tile(job, tokens, kv_head, at);
        tile.next_tile =
            next < end ? key_tile(job, tokens, kv_head, next) : key_tile(job, tokens, kv_head, start) + job->tile_bytes;
        tile.scores = space->scores + (at - start);
        job->kernels->score(&tile);
    }
    weigh(job, tokens, start, hx_round_up(end, HX_TILE_POSITIONS), space->scores, result);

    tile.heads = memset(result.heads, 0, tile.rows * job->head_size * sizeof(float));
    for (size_t at = start, next; at < end; at = next) {
        next = at + HX_TILE_POSITIONS;
        tile.tile = key_tile(job, tokens, kv_head, at) + job->tile_bytes;
        tile.next_tile =
            next < block_end ? key_tile(job, tokens, kv_head, next) + (next < end ? job->tile_bytes : 0) : tile.tile;
        tile.scores = space->scores + (at - start);
        tile.first = HX_MAX(first, at) - at;
        tile.end = HX_MIN(end, next) - at;
        job->kernels->mix(&tile);
    }
}

static void start_merging(const attention_job *job, partial merged) {
    memset(merged.heads, 0, partial_floats(job) * sizeof(float));
    for (size_t query = 0; query < job->most_queries; query++)
        merged.max[query] = -INFINITY;
}

static void merge(const attention_job *job, const block *tokens, partial merged, partial part) {
    for (size_t query = 0; query < tokens->tokens * job->group; query++) {
        if (part.total[query] == 0)
            continue;
        bool rises = part.max[query] > merged.max[query];
        float lower = expf(-fabsf(part.max[query] - merged.max[query]));
        float merged_scale = rises ? lower : 1, part_scale = rises ? 1 : lower;
        job->call->cpu->kernels.blend(merged.heads + query * job->head_size, merged_scale,
                                      part.heads + query * job->head_size, part_scale, job->head_size);
        merged.total[query] = merged.total[query] * merged_scale + part.total[query] * part_scale;
        merged.max[query] = rises ? part.max[query] : merged.max[query];
    }
}

static void write_heads(const attention_job *job, const block *tokens, size_t kv_head, partial merged) {
    const hx_tensor *output = hx_cpu_output(job->call, 0);
    size_t size = job->attention->head_size;
    for (size_t query = 0; query < tokens->tokens * job->group; query++) {
        float *head = (float *)output->data + (tokens->first_row + query / job->group) * hx_columns(output) +
                      (kv_head * job->group + query % job->group) * size;
        const float *sums = merged.heads + query * job->head_size;
        float scale = 1 / merged.total[query];
        for (size_t i = 0; i < size; i++)
            head[i] = sums[i] * scale;
    }
}

/* ---- The tasks ---- */

static void store_task(const void *context, size_t kv_head, size_t thread) {
    const attention_job *job = context;
    workspace space = workspace_of(job, thread);
    for (size_t b = 0; b < job->block_count; b++)
        store_block(job, &job->blocks[b], kv_head, &space);
}

/* One KV head of one block. A head's blocks are neighbours, for the cache's sake, and the longest comes first. */
static void block_task(const void *context, size_t task, size_t thread) {
    const attention_job *job = context;
    const block *tokens = &job->blocks[job->block_count - 1 - task % job->block_count];
    size_t kv_head = task / job->block_count;
    workspace space = workspace_of(job, thread);
    if (job->block_count == 1)
        store_block(job, tokens, kv_head, &space);
    read_queries(job, tokens, kv_head, space.queries);
    start_merging(job, space.merged);
    for (size_t segment = tokens->first_segment; segment < tokens->end_segment; segment++) {
        attend_segment(job, tokens, kv_head, segment, &space, space.part);
        merge(job, tokens, space.merged, space.part);
    }
    write_heads(job, tokens, kv_head, space.merged);
}

/* One segment of one KV head of one block. */
static void segment_task(const void *context, size_t task, size_t thread) {
    const attention_job *job = context;
    const block *tokens = &job->blocks[job->block_count - 1];
    while (tokens->first_task > task)
        tokens--;
    size_t kv_heads = job->attention->kv_heads, index = task - tokens->first_task;
    workspace space = workspace_of(job, thread);
    read_queries(job, tokens, index % kv_heads, space.queries);
    attend_segment(job, tokens, index % kv_heads, tokens->first_segment + index / kv_heads, &space,
                   partial_at(job, job->segment_results, task));
}

static void merge_segment_results(const attention_job *job) {
    partial merged = workspace_of(job, 0).merged;
    size_t kv_heads = job->attention->kv_heads;
    for (const block *tokens = job->blocks; tokens < job->blocks + job->block_count; tokens++)
        for (size_t kv_head = 0; kv_head < kv_heads; kv_head++) {
            start_merging(job, merged);
            for (size_t i = 0; i < tokens->end_segment - tokens->first_segment; i++)
                merge(job, tokens, merged,
                      partial_at(job, job->segment_results, tokens->first_task + i * kv_heads + kv_head));
            write_heads(job, tokens, kv_head, merged);
        }
}

/* Cuts the rows into blocks, stored if the job has room for them, and returns how many tasks their segments make. */
static size_t find_blocks(attention_job *job) {
    const hx_tensor *table = hx_cpu_input(job->call, HX_ATTENTION_PAGE_TABLE);
    const int32_t *positions = hx_cpu_input(job->call, HX_ATTENTION_POSITIONS)->data;
    const int32_t *sequences = hx_cpu_input(job->call, HX_ATTENTION_SEQUENCES)->data;
    size_t rows = hx_rows(hx_cpu_output(job->call, 0)), tasks = 0;
    job->block_count = 0;
    for (size_t row = 0, tokens; row < rows; row += tokens, job->block_count++) {
        for (tokens = 1; row + tokens < rows && sequences[row + tokens] == sequences[row]; tokens++)
            if ((tokens + 1) * job->group > BLOCK_QUERIES)
                break;
        size_t position = (size_t)positions[row];
        block found = {
            .first_row = row,
            .tokens = tokens,
            .position = position,
            .pages = (const int32_t *)table->data + (size_t)sequences[row] * hx_columns(table),
            .first_segment = first_visible(job, position) / SEGMENT,
            .end_segment = hx_divide_up(position + tokens, SEGMENT),
            .first_task = tasks,
        };
        tasks += (found.end_segment - found.first_segment) * job->attention->kv_heads;
        job->most_queries = HX_MAX(job->most_queries, tokens * job->group);
        if (job->blocks)
            job->blocks[job->block_count] = found;
    }
    return tasks;
}

static hearth_error *attend(const hx_cpu_call *call) {
    hx_cpu *cpu = call->cpu;
    const hx_attention_attributes *attention = &call->node->attributes.attention;
    attention_job job = {
        .call = call,
        .attention = attention,
        .kernels = &cpu->kernels.cache[call->run->cache->layout->type],
        .group = attention->heads / attention->kv_heads,
        .head_size = hx_padded_head_size(attention),
        .tile_bytes = hx_tile_bytes(call->run->cache->layout->type, attention),
    };
    size_t segment_tasks = find_blocks(&job), block_tasks = job.block_count * attention->kv_heads;
    bool by_segment = segment_tasks > block_tasks && block_tasks < 4 * cpu->threads && block_tasks % cpu->threads;
    size_t blocks_bytes = hx_round_up(job.block_count * sizeof(block), 64);
    size_t results_bytes = by_segment ? segment_tasks * partial_floats(&job) * sizeof(float) : 0;
    HX_TRY(hx_cpu_reserve_scratch(cpu, blocks_bytes + results_bytes, workspace_bytes(&job)));
    job.blocks = (block *)cpu->scratch;
    job.segment_results = (float *)(cpu->scratch + blocks_bytes);
    find_blocks(&job);

    /* A task reads what other blocks store. A lone block's tasks store their own head, and spare this wait. */
    if (by_segment || job.block_count > 1)
        hx_pool_run(cpu->pool, store_task, &job, attention->kv_heads);
    if (by_segment) {
        hx_pool_run(cpu->pool, segment_task, &job, segment_tasks);
        merge_segment_results(&job);
    } else {
        hx_pool_run(cpu->pool, block_task, &job, block_tasks);
    }
    return NULL;
}

hearth_error *hx_cpu_attention(const hx_cpu_call *call) {
    return hx_cpu_with_scratch(call, attend);
}
