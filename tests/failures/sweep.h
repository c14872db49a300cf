/* Runs a job again and again, each time with another of its calls to the system failing. */
#ifndef TESTS_FAILURES_SWEEP_H
#define TESTS_FAILURES_SWEEP_H

#include "support/test.h"

typedef struct job job;
struct job {
    const char *name;
    void (*run)(const job *);
    const char *path;
    const char *options; /* JSON, or NULL */
    const char *detail;  /* whatever else `run` takes */
};

/* Every run must note what an undisturbed one notes, and give back all that it took. */
void sweep(job swept);

/* A call that may fail only as the fault explains. The fault then ends, and the same call must succeed on the same
 * handles. */
#define STEP(call) \
    do {           \
    } while (must_repeat((call), __FILE__, __LINE__))
bool must_repeat(hearth_error *error, const char *file, int line);
void end_fault(void);

/* Adds to the job's results. */
#define NOTE(data, size) note((data), (size), __FILE__, __LINE__)
#define NOTE_TEXT(text) note_text((text), __FILE__, __LINE__)
void note(const void *data, size_t size, const char *file, int line);
void note_text(const char *text, const char *file, int line);

/* The job's options over one thread on the CPU. */
hearth_options *options_of(const job *given);
hearth_model *model_of(const job *given);
/* Opened without faults, where other jobs sweep that. */
hearth_model *sound_model_of(const job *given);

void loading(void **state);
void tokenizing(void **state);
void converting(void **state);
void generating(void **state);
void caching(void **state);
void inferring(void **state);
void text_tasks(void **state);
void lazy_arrays(void **state);

#endif
