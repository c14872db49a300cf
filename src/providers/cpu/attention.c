/* Attention over the paged cache.
 *
 * A query's softmax is taken separately over each segment of 256 absolute positions, and the segments are merged in
 * order. That order is the same whether a thread walks all segments for many tokens (a prompt) or the segments of one
 * token go to different threads (decoding), and so are the bits. */
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "providers/cpu/cpu.h"

_Static_assert((int)HX_PAGE_POSITIONS == HX_TILE_POSITIONS && (int)HX_PAGE_HEAD_STEP == HX_HEAD_STEP,
               "a page is made of the kernels' tiles");

enum {
    SEGMENT = 256,
    SEGMENT_TILES = 2 * SEGMENT / HX_TILE_POSITIONS,
    CACHE_LINE = 64,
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

/* One segment of one KV head of one block. */
typedef struct stretch {
    const block *tokens; /* NULL for none */
    size_t kv_head, segment;
} stretch;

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
    size_t task_count;
    bool tasks_store; /* each stores the new keys and values that it reads */
    /* When segments are tasks: */
    float *segment_results;
    atomic_size_t *segments_done; /* [block][KV head] */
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
    const uint8_t **fetched; /* the first tile of the stretch that the thread expected next */
} workspace;

static size_t workspace_bytes(const attention_job *job) {
    return (3 * partial_floats(job) + job->most_queries * SCORE_STRIDE) * sizeof(float) + CACHE_LINE;
}

static workspace workspace_of(const attention_job *job, size_t thread) {
    const uint8_t **fetched = hx_cpu_thread_scratch(job->call->cpu, thread);
    float *memory = (float *)((uint8_t *)fetched + CACHE_LINE);
    return (workspace){partial_at(job, memory, 0), partial_at(job, memory, 1), memory + 2 * partial_floats(job),
                       memory + 3 * partial_floats(job), fetched};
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

/* ---- The order of reading ---- */

/* The positions that any query of the stretch sees, and where the first one's tile starts. */
typedef struct range {
    size_t start, first, end;
} range;

static range range_of(const attention_job *job, stretch at) {
    size_t first = HX_MAX(at.segment * SEGMENT, first_visible(job, at.tokens->position));
    return (range){first - first % HX_TILE_POSITIONS, first,
                   HX_MIN(at.segment * SEGMENT + SEGMENT, at.tokens->position + at.tokens->tokens)};
}

/* Lists the key tiles and then the value tiles, and returns how many there are of each: at least one. */
static size_t list_tiles(const attention_job *job, stretch at, const uint8_t **tiles) {
    range seen = range_of(job, at);
    size_t count = hx_divide_up(seen.end - seen.start, HX_TILE_POSITIONS);
    size_t i = 0;
    do {
        tiles[i] = key_tile(job, at.tokens, at.kv_head, seen.start + i * HX_TILE_POSITIONS);
        tiles[count + i] = tiles[i] + job->tile_bytes;
    } while (++i < count);
    return count;
}

/* Tiles lie far apart, and memory is fastest when several places are read at once without a pause. So while four tiles
 * are used the next four are fetched side by side, on into the next stretch. */
static size_t start_reading(const attention_job *job, stretch at, stretch next, const workspace *space,
                            const uint8_t *tiles[2 * SEGMENT_TILES]) {
    size_t count = list_tiles(job, at, tiles), listed = 2 * count;
    for (size_t line = 0; *space->fetched != tiles[0] && line < job->tile_bytes; line += CACHE_LINE)
        for (size_t i = 0; i < HX_MIN(HX_TILE_STREAMS, listed); i++)
            __builtin_prefetch(tiles[i] + line);
    listed += next.tokens ? 2 * list_tiles(job, next, tiles + listed) : 0;
    for (; listed < 2 * (count + HX_TILE_STREAMS); listed++)
        tiles[listed] = tiles[listed - 1];
    *space->fetched = tiles[2 * count];
    return count;
}

static void take_tile(const attention_job *job, const uint8_t *const *tiles, size_t index, hx_tile_job *tile) {
    size_t turn = index % HX_TILE_STREAMS;
    tile->tile = tiles[index];
    for (size_t i = 0; i < HX_TILE_STREAMS; i++)
        tile->upcoming[i] = tiles[index - turn + HX_TILE_STREAMS + i] + turn * job->tile_bytes / HX_TILE_STREAMS;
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

static void attend_segment(const attention_job *job, stretch at, stretch next, const workspace *space, partial result) {
    const uint8_t *tiles[2 * SEGMENT_TILES];
    size_t count = start_reading(job, at, next, space, tiles);
    range seen = range_of(job, at);
    hx_tile_job tile = {
        .head_size = job->head_size, .rows = at.tokens->tokens * job->group, .score_stride = SCORE_STRIDE};

    tile.heads = space->queries;
    for (size_t i = 0; i < count; i++) {
        take_tile(job, tiles, i, &tile);
        tile.scores = space->scores + i * HX_TILE_POSITIONS;
        job->kernels->score(&tile);
    }
    weigh(job, at.tokens, seen.start, seen.start + count * HX_TILE_POSITIONS, space->scores, result);

    tile.heads = memset(result.heads, 0, tile.rows * job->head_size * sizeof(float));
    for (size_t i = 0, start = seen.start; i < count; i++, start += HX_TILE_POSITIONS) {
        take_tile(job, tiles, count + i, &tile);
        tile.scores = space->scores + i * HX_TILE_POSITIONS;
        tile.first = HX_MAX(seen.first, start) - start;
        tile.end = HX_MIN(seen.end - start, HX_TILE_POSITIONS);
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

/* A head's blocks are neighbours, for the cache's sake, and the longest comes first. */
static stretch start_of_block_task(const attention_job *job, size_t task) {
    const block *tokens = &job->blocks[job->block_count - 1 - task % job->block_count];
    return (stretch){tokens, task / job->block_count, tokens->first_segment};
}

/* One KV head of one block. */
static void block_task(const void *context, size_t task, size_t thread) {
    const attention_job *job = context;
    stretch at = start_of_block_task(job, task);
    workspace space = workspace_of(job, thread);
    if (job->tasks_store)
        store_block(job, at.tokens, at.kv_head, &space);
    read_queries(job, at.tokens, at.kv_head, space.queries);
    start_merging(job, space.merged);
    for (; at.segment < at.tokens->end_segment; at.segment++) {
        stretch next = {at.tokens, at.kv_head, at.segment + 1};
        if (next.segment == at.tokens->end_segment)
            next = task + 1 < job->task_count ? start_of_block_task(job, task + 1) : (stretch){0};
        attend_segment(job, at, next, &space, space.part);
        merge(job, at.tokens, space.merged, space.part);
    }
    write_heads(job, at.tokens, at.kv_head, space.merged);
}

static stretch stretch_of_segment_task(const attention_job *job, size_t task) {
    const block *tokens = &job->blocks[job->block_count - 1];
    while (tokens->first_task > task)
        tokens--;
    size_t segments = tokens->end_segment - tokens->first_segment, index = task - tokens->first_task;
    return (stretch){tokens, index / segments, tokens->first_segment + index % segments};
}

/* One stretch. Whoever finishes a head's last one merges them all. */
static void segment_task(const void *context, size_t task, size_t thread) {
    const attention_job *job = context;
    stretch at = stretch_of_segment_task(job, task);
    const block *tokens = at.tokens;
    workspace space = workspace_of(job, thread);
    if (job->tasks_store && at.segment + 1 == tokens->end_segment)
        store_block(job, tokens, at.kv_head, &space);
    read_queries(job, tokens, at.kv_head, space.queries);
    stretch next = task + 1 < job->task_count ? stretch_of_segment_task(job, task + 1) : (stretch){0};
    attend_segment(job, at, next, &space, partial_at(job, job->segment_results, task));

    size_t segments = tokens->end_segment - tokens->first_segment;
    size_t head = (size_t)(tokens - job->blocks) * job->attention->kv_heads + at.kv_head;
    if (atomic_fetch_add(&job->segments_done[head], 1) + 1 < segments)
        return;
    start_merging(job, space.merged);
    for (size_t i = 0; i < segments; i++)
        merge(job, tokens, space.merged,
              partial_at(job, job->segment_results, tokens->first_task + at.kv_head * segments + i));
    write_heads(job, tokens, at.kv_head, space.merged);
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
    size_t blocks_bytes = hx_round_up(job.block_count * sizeof(block), CACHE_LINE);
    size_t results_bytes = by_segment ? segment_tasks * partial_floats(&job) * sizeof(float) : 0;
    size_t counters = by_segment ? block_tasks : 0;
    HX_TRY(hx_cpu_reserve_scratch(call, blocks_bytes + results_bytes + counters * sizeof(atomic_size_t),
                                  workspace_bytes(&job)));
    job.blocks = (block *)cpu->scratch;
    job.segment_results = (float *)(cpu->scratch + blocks_bytes);
    job.segments_done = (atomic_size_t *)(cpu->scratch + blocks_bytes + results_bytes);
    for (size_t i = 0; i < counters; i++)
        atomic_init(&job.segments_done[i], 0);
    find_blocks(&job);

    /* Where a task reads what another would store, all is stored first. */
    job.tasks_store = job.block_count == 1 && (!by_segment || job.blocks->tokens == 1);
    if (!job.tasks_store)
        hx_pool_run_shares(cpu->pool, store_task, &job, attention->kv_heads);
    job.task_count = by_segment ? segment_tasks : block_tasks;
    hx_pool_run_shares(cpu->pool, by_segment ? segment_task : block_task, &job, job.task_count);
    return NULL;
}

hearth_error *hx_cpu_attention(const hx_cpu_call *call) {
    return hx_cpu_with_scratch(call, attend);
}
