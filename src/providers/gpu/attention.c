/* Turns the three kinds of attention into launches. None depends on how long a sequence is, so that every decode step
 * can replay the same ones. */
#include <math.h>

#include "providers/gpu/gpu.h"

_Static_assert(HX_GPU_PAGE_POSITIONS == HX_PAGE_POSITIONS, "the kernels know a page's size");

/* A few rows make too few groups to fill a device, so their keys are shared out. */
enum { ENOUGH_GROUPS = 256, MOST_SLICES = 16 };

/* Sends the addresses of the pages that the node's table names. */
static hearth_error *send_page_table(const hx_gpu_call *call, hx_page_kind kind) {
    hx_gpu_provider *self = call->self;
    const hx_tensor *table = hx_gpu_operand(call, HX_ATTENTION_PAGE_TABLE);
    const int32_t *pages = table->data;
    size_t count = hx_shape_count(&table->shape) / HX_PAGE_KINDS;
    if (!HX_RESERVE(self->page_tables[kind], self->page_table_capacities[kind], count))
        return hx_no_memory();
    for (size_t i = 0; i < count; i++) {
        int32_t page = pages[i * HX_PAGE_KINDS + kind];
        self->page_tables[kind][i] =
            page == HX_NO_PAGE ? 0 : hx_gpu_page_address(self, call->run->cache->addresses[kind][page]);
    }
    call->page_tables[kind] = hx_gpu_send(&self->queue, 0, self->page_tables[kind], count * sizeof(hx_address));
    return NULL;
}

static hearth_error *describe_pages(const hx_gpu_call *call, uint32_t variant, hx_attention_arguments *job) {
    const hx_attention_attributes *attention = &call->node->attributes.attention;
    const hx_page_layout *layout = call->self->pages;
    hx_page_kind kind = layout->layers[attention->layer].kind;
    if (!call->page_tables[kind])
        HX_TRY(send_page_table(call, kind));
    job->pages = (hx_gpu_pages){call->page_tables[kind],
                                hx_gpu_from(call, HX_ATTENTION_POSITIONS),
                                hx_gpu_from(call, HX_ATTENTION_SEQUENCES),
                                (uint32_t)(hx_columns(hx_gpu_operand(call, HX_ATTENTION_PAGE_TABLE)) / HX_PAGE_KINDS),
                                (uint32_t)call->self->parts[attention->layer].device_offset,
                                (uint32_t)hx_tile_bytes(layout->type, attention),
                                (uint32_t)attention->kv_heads};
    job->window = (uint32_t)HX_MIN(attention->window, UINT32_MAX);
    job->softcap = attention->softcap;
    job->group_rows = call->run->phase == HX_PHASE_DECODE ? 1 : HX_GROUP_QUERIES;
    size_t groups = hx_divide_up(job->rows, job->group_rows) * job->heads;
    job->slices = (uint32_t)HX_MAX(1, HX_MIN(ENOUGH_GROUPS / groups, MOST_SLICES));
    hx_store_arguments store = {job->pages, job->keys, job->values, job->rows, job->key_size};
    if (store.keys)
        HX_GPU_LAUNCH(&call->self->queue, hx_gpu_store, variant,
                      hx_gpu_groups_for(store.rows * attention->kv_heads * hx_divide_up(store.head_size, 4)), store);
    return NULL;
}

static void describe_rows(const hx_gpu_call *call, hx_attention_arguments *job) {
    const hx_attention_attributes *attention = &call->node->attributes.attention;
    job->rows = job->item_rows = (uint32_t)hx_rows(hx_gpu_output(call));
    job->heads = (uint32_t)attention->heads;
    job->key_size = job->value_size = (uint32_t)attention->head_size;
    job->scale = attention->scale;
}

/* Of queries, keys or values. */
static uint32_t traits_of(const hx_tensor *operand) {
    return (operand->shape.dims[0] == 1 ? HX_GPU_ONE_ITEM : 0) | (operand->shape.dims[2] == 1 ? HX_GPU_ONE_HEAD : 0);
}

static uint32_t bias_traits(const hx_tensor *bias) {
    static const uint32_t from_the_last[] = {HX_GPU_ONE_KEY, HX_GPU_ONE_QUERY, HX_GPU_ONE_HEAD, HX_GPU_ONE_ITEM};
    uint32_t traits = 0;
    for (size_t i = 0; bias && i < HX_COUNT(from_the_last); i++)
        if (i >= bias->shape.rank || bias->shape.dims[bias->shape.rank - 1 - i] == 1)
            traits |= from_the_last[i];
    return traits;
}

static void describe_batch(const hx_gpu_call *call, hx_attention_arguments *job) {
    const hx_tensor *keys = hx_gpu_operand(call, HX_ATTENTION_KEYS),
                    *mask = hx_gpu_input(call, HX_BATCH_ATTENTION_MASK);
    const size_t *sizes = hx_gpu_output(call)->shape.dims;
    float scale = call->node->attributes.batch_attention.scale;
    job->pages = (hx_gpu_pages){.positions = hx_gpu_from(call, HX_BATCH_ATTENTION_MASK),
                                .sequences = hx_gpu_from(call, HX_BATCH_ATTENTION_BIAS),
                                .width = (uint32_t)keys->shape.dims[1]};
    job->rows = (uint32_t)(sizes[0] * sizes[1]);
    job->item_rows = (uint32_t)sizes[1];
    job->heads = (uint32_t)sizes[2];
    job->key_size = (uint32_t)hx_columns(keys);
    job->value_size = (uint32_t)sizes[3];
    job->scale = scale != 0 ? scale : 1 / sqrtf((float)job->key_size);
    job->padding_score = call->node->attributes.batch_attention.padding_score;
    job->traits = traits_of(hx_gpu_operand(call, HX_ATTENTION_QUERIES)) << HX_GPU_QUERY_TRAITS |
                  traits_of(keys) << HX_GPU_KEY_TRAITS |
                  traits_of(hx_gpu_operand(call, HX_ATTENTION_VALUES)) << HX_GPU_VALUE_TRAITS |
                  bias_traits(hx_gpu_input(call, HX_BATCH_ATTENTION_BIAS)) << HX_GPU_BIAS_TRAITS |
                  (mask && mask->shape.rank == 1 ? HX_GPU_MASK_IS_COUNTS : 0) |
                  (call->node->attributes.batch_attention.ignores_nan || !job->pages.width ? HX_GPU_IGNORES_NAN : 0);
}

hearth_error *hx_gpu_launch_attention(const hx_gpu_call *call) {
    hx_gpu_queue *queue = &call->self->queue;
    hx_attention_arguments job = {.queries = hx_gpu_from(call, HX_ATTENTION_QUERIES),
                                  .keys = hx_gpu_from(call, HX_ATTENTION_KEYS),
                                  .values = hx_gpu_from(call, HX_ATTENTION_VALUES),
                                  .result = hx_gpu_to(call, 0),
                                  .group_rows = HX_GROUP_QUERIES,
                                  .slices = 1};
    uint32_t variant = HX_GPU_BATCH;
    (call->node->op == HX_OP_BATCH_ATTENTION ? describe_batch : describe_rows)(call, &job);
    if (call->node->op == HX_OP_TEXT_ATTENTION) {
        variant = HX_GPU_TEXTS;
        job.pages.positions = hx_gpu_from(call, HX_TEXT_ATTENTION_OFFSETS);
        job.pages.width = (uint32_t)hx_columns(hx_gpu_operand(call, HX_TEXT_ATTENTION_OFFSETS)) - 1;
    } else if (call->node->op == HX_OP_ATTENTION) {
        variant = call->self->pages->type == HX_F32 ? HX_GPU_PAGES_F32 : HX_GPU_PAGES_F16;
        HX_TRY(describe_pages(call, variant, &job));
    }
    hx_merge_arguments merge = {0, job.result, job.rows * job.heads, job.value_size, .slices = job.slices};
    if (job.slices > 1)
        job.result = merge.parts =
            hx_gpu_take_scratch(queue, (size_t)merge.heads * job.slices * (job.value_size + 2) * sizeof(float));
    HX_GPU_LAUNCH(queue, hx_gpu_attention, variant, hx_divide_up(job.rows, job.group_rows) * job.heads * job.slices,
                  job);
    if (job.slices > 1)
        HX_GPU_LAUNCH(queue, hx_gpu_merge, 0, hx_gpu_groups_for((size_t)merge.heads * merge.size), merge);
    return NULL;
}
