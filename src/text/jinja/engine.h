/* What parsing and rendering share: the first failure, the limits, and the heap.
 *
 * A failure is remembered, and from then on every call does nothing and returns a harmless value. So check jinja_ok
 * only before using a block's memory, and in loops. */
#ifndef HX_TEXT_JINJA_ENGINE_H
#define HX_TEXT_JINJA_ENGINE_H

#include "base/arena.h"
#include "base/text.h"

typedef struct jinja_block jinja_block;
typedef struct jinja_builtin jinja_builtin;
typedef struct jinja_node jinja_node;

typedef enum jinja_kind {
    JINJA_UNDEFINED, /* its text, if any, is the name that was looked for */
    JINJA_NONE,
    JINJA_BOOLEAN,
    JINJA_INTEGER,
    JINJA_FLOAT,
    JINJA_HUGE_INTEGER, /* beyond 64 bits: its text is the digits; it prints and compares, and takes no arithmetic */
    JINJA_STRING,
    JINJA_LIST,
    JINJA_TUPLE,
    JINJA_RANGE,
    JINJA_DICT_KEYS,
    JINJA_DICT_VALUES,
    JINJA_DICT_ITEMS,
    JINJA_DICT,      /* its items are keys and values in turn */
    JINJA_GENERATOR, /* a slot with the list of what it has not yet given */
    JINJA_NAMESPACE, /* a slot with a dict */
    JINJA_LOOP,      /* the slots of loop.c */
    JINJA_MACRO,     /* the slots of the scope that defined it */
    JINJA_FUNCTION   /* a slot with the value whose method it is */
} jinja_kind;

typedef enum jinja_flavour {
    JINJA_ORDINARY,
    JINJA_MARKUP,    /* a string marked safe, which escapes what is added to it */
    JINJA_FORBIDDEN, /* the undefined that the sandbox gives for a method that would change its value */
    JINJA_OMITTED    /* the undefined that stands for an argument left out */
} jinja_flavour;

/* Passed by value. Text and items are a stretch of a block, which other values may share. */
typedef struct jinja_value {
    jinja_kind kind;
    jinja_flavour flavour;
    uint32_t start, size;
    jinja_block *block;
    union {
        int64_t integer; /* of a boolean too */
        double number;   /* of a huge integer too */
        const jinja_node *node;
        const jinja_builtin *builtin;
    };
} jinja_value;

/* Holds values, or else `capacity` bytes of text and then the origin of each. A value that reaches `first` or `end`
 * may grow into the free room beyond it, which no other value sees: so repeated concatenation takes linear time. */
struct jinja_block {
    jinja_block *older, *next_to_visit;
    uint32_t first, end, capacity;
    bool is_text, is_reached;
    jinja_value items[];
};

typedef enum jinja_failure {
    JINJA_NO_FAILURE,
    JINJA_FAULT,
    JINJA_RAISED,
    JINJA_OVER_LIMIT,
    JINJA_NO_MEMORY
} jinja_failure;

enum {
    JINJA_MAX_SOURCE = 1 << 20, /* bytes of a template */
    JINJA_MAX_TEXT = 64 << 20,  /* bytes of a string, and so of the output */
    JINJA_MAX_ITEMS = 1 << 20,
    JINJA_MAX_STACK = 256 << 10,
    JINJA_BYTES_PER_STEP = 32 /* of text that is copied or compared whole */
};

typedef struct hx_jinja {
    uint64_t steps, step_limit;
    size_t memory, memory_limit;
    uintptr_t stack_start;

    hx_arena nodes;
    jinja_block *newest;
    jinja_value scope, output;
    unsigned line, failed_line;
    jinja_failure failure;
    char reason[1024];
} hx_jinja;

static inline bool jinja_ok(const hx_jinja *jinja) {
    return jinja->failure == JINJA_NO_FAILURE;
}

/* Returns undefined, for the caller to return in turn. */
HX_PRINTF(3, 4) jinja_value hx_jinja_stop(hx_jinja *jinja, jinja_failure failure, const char *format, ...);
#define JINJA_FAIL(jinja, ...) hx_jinja_stop((jinja), JINJA_FAULT, __VA_ARGS__)
void hx_jinja_out_of_memory(hx_jinja *jinja);

/* Counts work against the limit; false once anything has failed. A step is about one operator's work. */
static inline bool jinja_spend(hx_jinja *jinja, uint64_t steps) {
    jinja->steps += steps;
    if (jinja->steps > jinja->step_limit)
        hx_jinja_stop(jinja, JINJA_OVER_LIMIT, "it takes too many steps");
    return jinja_ok(jinja);
}

/* Every recursion passes through here. It spends a step and checks the stack. */
static inline bool jinja_descend(hx_jinja *jinja) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (here < jinja->stack_start && jinja->stack_start - here > JINJA_MAX_STACK)
        hx_jinja_stop(jinja, JINJA_OVER_LIMIT, "it nests too deeply");
    return jinja_spend(jinja, 1);
}

/* Empty, or NULL on failure. */
jinja_block *hx_jinja_new_block(hx_jinja *jinja, bool is_text, size_t capacity);
/* Frees every block newer than `last_kept`. */
void hx_jinja_free_since(hx_jinja *jinja, const jinja_block *last_kept);

/* A loop frees its own garbage between iterations. Whatever the frames below it hold is older than the loop, so the
 * roots are simply the older blocks and the output. */
typedef struct jinja_collector {
    const jinja_block *last_kept;
    size_t memory_before;
} jinja_collector;

jinja_collector hx_jinja_start_collector(const hx_jinja *jinja);
void hx_jinja_collect_when_due(hx_jinja *jinja, jinja_collector *collector);

#endif
