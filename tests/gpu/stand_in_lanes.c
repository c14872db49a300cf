/* The lanes of a group take turns, each running until its next barrier. The order flips from group to group, so that a
 * missing barrier shows. */
#include <ucontext.h>

#include "providers/gpu/kernels/arguments.h"
#include "stand_in.h"

enum { STACK_BYTES = 1 << 15, JUMP_WORDS = 5 };

/* swapcontext makes a system call, so it only starts a fibre, and the compiler's own jumps do the rest. */
typedef struct fibre {
    void *resume[JUMP_WORDS];
    bool has_started, is_waiting;
    _Alignas(16) char stack[STACK_BYTES];
} fibre;

static fibre fibres[HX_LANES];
static void *scheduler[JUMP_WORDS];
static struct {
    const stand_in_kernel *kernel;
    const void *arguments;
    uint32_t group, lane, variant;
} now;

static __attribute__((noinline)) void jump(void **to) {
    __builtin_longjmp(to, 1);
}

static __attribute__((noinline)) void switch_to(void **from, void **to) {
    if (!__builtin_setjmp(from))
        jump(to);
}

void stand_in_barrier(void) {
    fibres[now.lane].is_waiting = true;
    switch_to(fibres[now.lane].resume, scheduler);
}

static void serve(void) {
    for (;;) {
        now.kernel->run(now.arguments, now.group, now.lane, now.variant);
        switch_to(fibres[now.lane].resume, scheduler);
    }
}

static __attribute__((noinline)) void start(fibre *lane) {
    static ucontext_t context;
    lane->has_started = true;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = lane->stack, .ss_size = sizeof lane->stack};
    makecontext(&context, serve, 0);
    if (!__builtin_setjmp(scheduler))
        setcontext(&context);
}

void stand_in_run_group(const stand_in_kernel *kernel, const void *arguments, uint32_t group, uint32_t variant) {
    now.kernel = kernel;
    now.arguments = arguments;
    now.group = group;
    now.variant = variant;
    for (uint32_t waiting = HX_LANES; waiting;) {
        if (waiting != HX_LANES)
            stand_in_fault("only some lanes reached a barrier");
        waiting = 0;
        for (uint32_t turn = 0; turn < HX_LANES; turn++) {
            now.lane = group % 2 ? HX_LANES - 1 - turn : turn;
            fibre *lane = &fibres[now.lane];
            lane->is_waiting = false;
            if (lane->has_started)
                switch_to(scheduler, lane->resume);
            else
                start(lane);
            waiting += lane->is_waiting;
        }
    }
}
