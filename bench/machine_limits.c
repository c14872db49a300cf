/* Usage: machine_limits THREADS
 * Prints, as JSON, the most that so many threads can read from memory and multiply-add in a second. The loops do
 * nothing else, so no engine should pass them. Each figure is the best of several ways and trials. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/machine.h"
#include "base/os/mapping.h"
#include "base/os/thread.h"
#include "limit_loops.h"

enum { MOST_THREADS = 1024, MOST_STREAMS = 8, READ_TRIALS = 2, PRODUCT_TRIALS = 4, TURNS = 1 << 22 };
/* Well beyond any last-level cache. */
enum { MEMORY_BYTES = 1 << 30 };

typedef struct trial {
    size_t threads;
    const machine_loop *loop;
    uint8_t *memory;
    size_t streams;
} trial;

typedef struct worker {
    const trial *trial;
    size_t index;
    double (*job)(const struct worker *self); /* returns the bytes or multiply-adds that it did */
    double done;
    hx_thread *thread;
} worker;

typedef struct record {
    double rate;
    const char *method;
    size_t streams;
} record;

static size_t share_bytes(const worker *self) {
    return MEMORY_BYTES / self->trial->threads / LINE_BYTES * LINE_BYTES;
}

static uint8_t *share(const worker *self) {
    return self->trial->memory + self->index * share_bytes(self);
}

/* Each thread touches its own share first, so that it lies near that thread. Equal pages might be merged by a host. */
static double fill(const worker *self) {
    for (size_t at = 0; at < share_bytes(self); at += 4096) {
        size_t mark = self->index * share_bytes(self) + at + 1;
        memcpy(share(self) + at, &mark, sizeof mark);
    }
    return 0;
}

static double read_share(const worker *self) {
    size_t streams = self->trial->streams;
    /* An odd count of lines keeps the streams out of each other's cache sets. */
    size_t stream_bytes = ((share_bytes(self) / LINE_BYTES / streams - 1) | 1) * LINE_BYTES;
    self->trial->loop->read(share(self), streams, stream_bytes);
    return (double)(streams * stream_bytes);
}

static double multiply(const worker *self) {
    return self->trial->loop->multiply(TURNS);
}

static void work(void *argument) {
    worker *self = argument;
    self->done = self->job(self);
}

/* Raises the record if all threads together beat it. */
static hearth_error *attempt(const trial *what, double (*job)(const worker *), record *best) {
    static worker workers[MOST_THREADS];
    hearth_error *error = NULL;
    double start = hx_seconds(), done = 0;
    for (size_t i = what->threads; i-- > 0;) {
        workers[i] = (worker){what, i, job, 0, NULL};
        if (i && !error)
            error = hx_thread_start(work, &workers[i], &workers[i].thread);
    }
    work(&workers[0]);
    for (size_t i = 0; i < what->threads; i++) {
        if (workers[i].thread)
            hx_thread_join(workers[i].thread);
        done += workers[i].done;
    }
    double rate = done / (hx_seconds() - start);
    if (rate > best->rate)
        *best = (record){rate, what->loop->method, what->streams};
    return error;
}

static hearth_error *try_loop(trial what, record *best) {
    for (size_t i = 0; what.loop->multiply && i < PRODUCT_TRIALS; i++)
        HX_TRY(attempt(&what, multiply, best));
    for (size_t i = 0; what.loop->read && i < (size_t)READ_TRIALS * MOST_STREAMS; i++) {
        what.streams = 1 + i % MOST_STREAMS;
        HX_TRY(attempt(&what, read_share, best));
    }
    return NULL;
}

static hearth_error *measure(trial what, record records[LIMIT_COUNT]) {
    HX_TRY(attempt(&what, fill, &records[LIMIT_MEMORY]));
    for (what.loop = machine_loops; what.loop->method; what.loop++)
        if (what.loop->is_available())
            HX_TRY(try_loop(what, &records[what.loop->limit]));
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        if (!records[i].method)
            return hx_error(HEARTH_UNSUPPORTED, "the limits are measured only with AVX2 or NEON");
    return NULL;
}

static void print(const record records[LIMIT_COUNT]) {
    static const char *const names[LIMIT_COUNT] = {
        [LIMIT_MEMORY] = "memory", [LIMIT_INT4] = "int4", [LIMIT_INT8] = "int8", [LIMIT_FLOAT] = "float"};
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        printf("%s\"%s\": {\"rate\": %.0f, \"method\": \"%s", i ? ",\n " : "{", names[i], records[i].rate,
               records[i].method);
        if (records[i].streams)
            printf(", streams a thread: %zu", records[i].streams);
        printf("\"}");
    }
    printf("}\n");
}

int main(int count, char **words) {
    uint64_t threads = 0;
    if (count != 2 || !hx_parse_uint(hx_string_of(words[1]), &threads) || !threads || threads > MOST_THREADS) {
        fprintf(stderr, "usage: machine_limits THREADS (1 to %d)\n", MOST_THREADS);
        return 2;
    }
    record records[LIMIT_COUNT] = {{0}};
    uint8_t *memory = hx_pages_alloc(MEMORY_BYTES, true);
    hearth_error *error =
        memory ? measure((trial){(size_t)threads, machine_loops, memory, 0}, records) : hx_no_memory();
    if (memory)
        hx_pages_free(memory, MEMORY_BYTES);
    if (!error) {
        print(records);
        return 0;
    }
    fprintf(stderr, "machine_limits: %s\n", hearth_error_message(error));
    hearth_error_free(error);
    return 1;
}
