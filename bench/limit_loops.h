/* Loops that each keep one part of a core as busy as it can be. */
#ifndef BENCH_LIMIT_LOOPS_H
#define BENCH_LIMIT_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LINE_BYTES = 64 };

/* The integer limits are for products of 8-bit activations with weights of 4 bits, and of 8. */
typedef enum machine_limit { LIMIT_MEMORY, LIMIT_INT4, LIMIT_INT8, LIMIT_FLOAT, LIMIT_COUNT } machine_limit;

typedef struct machine_loop {
    const char *method;
    machine_limit limit;
    bool (*is_available)(void);
    /* It has one of these. The first returns its count of multiply-adds. */
    double (*multiply)(size_t turns);
    /* Reads the streams, which lie end to end, a line of each in turn. */
    void (*read)(const uint8_t *memory, size_t streams, size_t stream_bytes);
} machine_loop;

/* Ends with a NULL method. */
extern const machine_loop machine_loops[];

#endif
