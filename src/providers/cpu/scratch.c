/* Operators' working memory. It can be hundreds of times their tensors, so a large need is checked as a tensor is. */
#include "base/number.h"
#include "base/os/machine.h"
#include "exec/blocks.h"
#include "graph/operator_info.h"
#include "providers/cpu/cpu.h"

enum {
    CACHE_LINE = 64,
    SHARED_STEP = 1 << 16,
    USUAL_BYTES = 8 << 20, /* for each thread: not counted, and kept for the next operator */
    RISKY_BYTES = 1 << 28  /* the system may promise this much without having it, and kill the process later */
};

static bool is_usual(const hx_cpu *cpu, size_t size) {
    return size / cpu->threads <= USUAL_BYTES;
}

static hearth_error *refuse(const hx_cpu_call *call, size_t size, const char *limit, uint64_t left, const char *cure) {
    return hx_error(HEARTH_OUT_OF_MEMORY, "%s needs %s of working memory, but %s %s; %sgive smaller inputs",
                    hx_operator_info_of(call->node->op)->name, hx_format_bytes(size).text, limit,
                    hx_format_bytes(left).text, cure);
}

hearth_error *hx_cpu_check_room(const hx_cpu_call *call, size_t count, size_t item_size) {
    hx_block_store *store = call->run->store;
    size_t size;
    if (!hx_multiply(count, item_size, &size))
        return hx_no_memory();
    if (is_usual(call->cpu, size))
        return NULL;
    uint64_t available = size < RISKY_BYTES ? size : hx_available_memory();
    if (size > available)
        return refuse(call, size, "the system has only", available, "");
    if (!store)
        return NULL;
    if (!hx_error_ignore(hx_block_store_charge(store, size)))
        return refuse(call, size, "the memory budget leaves", store->budget->limit - atomic_load(&store->budget->used),
                      "raise `memory`, or ");
    hx_budget_refund(store->budget, size);
    return NULL;
}

void hx_cpu_free_scratch(hx_cpu *cpu) {
    if (cpu->scratch)
        hx_pages_free(cpu->scratch, cpu->scratch_size);
    cpu->scratch = NULL;
    cpu->scratch_size = cpu->shared_scratch_size = cpu->thread_scratch_size = 0;
}

static bool has_scratch(const hx_cpu *cpu, size_t shared_size, size_t thread_size) {
    return shared_size < cpu->shared_scratch_size && thread_size <= cpu->thread_scratch_size;
}

hearth_error *hx_cpu_grow_scratch(hx_cpu *cpu, size_t shared_size, size_t thread_size) {
    if (has_scratch(cpu, shared_size, thread_size))
        return NULL;
    /* Neither part shrinks, so each thread keeps its addresses, and they stay in its cache. */
    shared_size = HX_MAX(cpu->shared_scratch_size, hx_round_up(shared_size + 1, SHARED_STEP));
    thread_size = HX_MAX(cpu->thread_scratch_size, hx_round_up(thread_size, CACHE_LINE));
    hx_cpu_free_scratch(cpu);
    size_t size;
    if (hx_multiply(cpu->threads, thread_size, &size) && hx_add(size, shared_size, &size))
        cpu->scratch = hx_pages_alloc(size, size >= HX_HUGE_PAGE);
    if (!cpu->scratch)
        return hx_no_memory();
    cpu->scratch_size = size;
    cpu->shared_scratch_size = shared_size;
    cpu->thread_scratch_size = thread_size;
    return NULL;
}

hearth_error *hx_cpu_reserve_scratch(const hx_cpu_call *call, size_t shared_size, size_t thread_size) {
    hx_cpu *cpu = call->cpu;
    if (has_scratch(cpu, shared_size, thread_size))
        return NULL;
    HX_TRY(hx_cpu_check_room(call, cpu->threads, thread_size + hx_divide_up(shared_size, cpu->threads)));
    return hx_cpu_grow_scratch(cpu, shared_size, thread_size);
}

hearth_error *hx_cpu_with_scratch(const hx_cpu_call *call, hx_cpu_operator *run) {
    hx_cpu *cpu = call->cpu;
    bool has_budget = call->run->store && call->run->store->budget->limit != SIZE_MAX;
    hx_lock_acquire(cpu->scratch_lock);
    hearth_error *error = run(call);
    if ((has_budget || cpu->scratch_size >= RISKY_BYTES) && !is_usual(cpu, cpu->scratch_size))
        hx_cpu_free_scratch(cpu);
    hx_lock_release(cpu->scratch_lock);
    return error;
}
