/* Tries a seeded sample of each job's faults, or with HEARTH_EVERY_FAULT set all of them. An argument picks the jobs
 * whose names contain it. */
#include "sweep.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/hash.h"
#include "base/memory.h"
#include "faults.h"

enum { SAMPLE = 12, MOST_NOTES = 1024, MOST_COMPLAINTS = 3 };

static const char *const fault_names[FAULT_KINDS] = {"",     "allocation", "mapping",       "thread",
                                                     "read", "write",      "short transfer"};
static const char *const held_names[HELD_KINDS] = {"blocks", "pages", "threads", "files"};

static const char *wanted_jobs = "";
static bool tries_every_fault;
static size_t total_runs, complaints;

static uint64_t expected[MOST_NOTES];
static size_t expected_count;

static struct {
    const job *job;
    fault_kind kind;
    size_t notes;
    bool stopped_at_once; /* it made no other call of that kind before it reported the fault */
    jmp_buf abandon;
} run;

static bool has_struck(void) {
    return run.kind != FAULT_NONE && faults->calls >= faults->first;
}

void end_fault(void) {
    faults->kind = FAULT_NONE;
}

__attribute__((format(printf, 1, 2))) static _Noreturn void complain(const char *format, ...) {
    end_fault();
    print_error("%s, at %s %" PRId64 "%s: ", run.job->name, fault_names[run.kind], (int64_t)faults->first,
                faults->last > faults->first ? " and after" : "");
    va_list rest;
    va_start(rest, format);
    vprint_error(format, rest);
    va_end(rest);
    print_error("\n");
    if (has_struck())
        print_fault_site();
    complaints++;
    longjmp(run.abandon, 1);
}

bool must_repeat(hearth_error *error, const char *file, int line) {
    if (!error)
        return false;
    bool lacks_memory = run.kind == FAULT_HEAP || run.kind == FAULT_PAGES;
    bool is_explained = has_struck() && faults->kind != FAULT_NONE && run.kind != FAULT_SHORT &&
                        hearth_error_status(error) == (lacks_memory ? HEARTH_OUT_OF_MEMORY : HEARTH_SYSTEM);
    if (!is_explained)
        complain("%s:%d gave %s%s: %s", file, line, hearth_error_code(error),
                 faults->kind == FAULT_NONE ? " with the fault over" : "", hearth_error_message(error));
    run.stopped_at_once = faults->calls == faults->first;
    hearth_error_free(error);
    end_fault();
    return true;
}

void note(const void *data, size_t size, const char *file, int line) {
    uint64_t hash = hx_hash(size ? data : "", size, 0);
    assert_true(run.notes < MOST_NOTES);
    if (run.kind == FAULT_NONE)
        expected[expected_count++] = hash;
    else if (run.notes >= expected_count || expected[run.notes] != hash)
        complain("%s:%d has a wrong result", file, line);
    run.notes++;
}

void note_text(const char *text, const char *file, int line) {
    note(text, text ? strlen(text) + 1 : 0, file, line);
}

hearth_options *options_of(const job *given) {
    hearth_options *options;
    STEP(hearth_options_create(&options));
    STEP(hearth_options_set_json(options, "{\"threads\": 1, \"provider\": \"cpu\"}"));
    STEP(hearth_options_set_json(options, given->options ? given->options : "{}"));
    return options;
}

hearth_model *model_of(const job *given) {
    hearth_options *options = options_of(given);
    hearth_model *model;
    STEP(hearth_model_open(given->path, options, &model));
    hearth_options_free(options);
    return model;
}

hearth_model *sound_model_of(const job *given) {
    int64_t kind = atomic_exchange(&faults->kind, FAULT_NONE);
    hearth_model *model = model_of(given);
    faults->kind = kind;
    return model;
}

/* Returns how many calls of that kind the job made. */
static int64_t run_with(fault_kind kind, int64_t first, int64_t last) {
    int64_t before[HELD_KINDS];
    for (size_t i = 0; i < HELD_KINDS; i++)
        before[i] = faults->held[i];
    run.kind = kind;
    run.notes = 0;
    run.stopped_at_once = false;
    faults->first = first;
    faults->last = last;
    faults->calls = 0;
    faults->kind = kind;
    if (setjmp(run.abandon))
        return 0;
    run.job->run(run.job);
    end_fault();
    if (run.notes != expected_count)
        complain("results are missing");
    for (size_t i = 0; i < HELD_KINDS; i++)
        if (faults->held[i] != before[i])
            complain("%" PRId64 " %s leaked", faults->held[i] - before[i], held_names[i]);
    total_runs += has_struck();
    return faults->calls;
}

/* Each call fails alone, and then with all that follow it if that would differ. A sample takes one call from each
 * stretch. */
static void sweep_kind(fault_kind kind) {
    uint64_t seed = hx_hash(run.job->name, strlen(run.job->name), kind);
    int64_t calls = run_with(kind, INT64_MAX, INT64_MAX), stretches = tries_every_fault ? calls : HX_MIN(calls, SAMPLE);
    size_t limit = complaints + MOST_COMPLAINTS;
    for (int64_t i = 0; i < stretches && complaints < limit; i++) {
        int64_t start = i * calls / stretches, end = (i + 1) * calls / stretches;
        int64_t call = 1 + start + (int64_t)random_below(&seed, (size_t)(end - start));
        run_with(kind, call, call);
        if (!run.stopped_at_once)
            run_with(kind, call, INT64_MAX);
    }
}

void sweep(job swept) {
    if (!strstr(swept.name, wanted_jobs))
        return;
    size_t runs_before = total_runs, complaints_before = complaints;
    run.job = &swept;
    expected_count = 0;
    run_with(FAULT_NONE, 0, 0);
    if (complaints > complaints_before)
        return;
    for (fault_kind kind = FAULT_HEAP; kind < FAULT_KINDS; kind++)
        sweep_kind(kind);
    print_message("%s: %zu faults\n", swept.name, total_runs - runs_before);
    assert_true(expected_count > 0 && total_runs > runs_before);
}

static int check_complaints(__attribute__((unused)) void **state) {
    end_fault();
    bool failed = complaints > 0;
    complaints = 0;
    return failed;
}

#define SWEPT(test) cmocka_unit_test_teardown(test, check_complaints)

int main(int count, char **arguments) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* clearing huge pages would take half of the time */
    wanted_jobs = count > 1 ? arguments[1] : "";
    tries_every_fault = getenv("HEARTH_EVERY_FAULT") != NULL;
    const struct CMUnitTest tests[] = {SWEPT(loading), SWEPT(tokenizing), SWEPT(converting), SWEPT(generating),
                                       SWEPT(caching), SWEPT(inferring),  SWEPT(text_tasks), SWEPT(lazy_arrays)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    print_message("%zu faults in all\n", total_runs);
    return failures;
}
