/* Makes calls to the system fail on demand, and counts what is held. The linker routes the program's calls here. */
#ifndef TESTS_FAILURES_FAULTS_H
#define TESTS_FAILURES_FAULTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum fault_kind {
    FAULT_NONE,
    FAULT_HEAP,
    FAULT_PAGES, /* mappings, and the pages of PCRE2's compiled code */
    FAULT_THREAD,
    FAULT_READ,  /* opening, listing and asking about files too */
    FAULT_WRITE, /* creating, flushing and naming files too */
    FAULT_SHORT, /* a read or write moves only half of the bytes, which is no error */
    FAULT_KINDS
} fault_kind;

typedef enum held_kind { HELD_BLOCKS, HELD_PAGES, HELD_THREADS, HELD_FILES, HELD_KINDS } held_kind;

/* tests/python/test_serve_failures.py has the same layout. */
typedef struct fault_board {
    _Atomic int64_t kind;
    _Atomic int64_t first, last; /* the calls of that kind that fail, counted from 1 */
    _Atomic int64_t calls;
    _Atomic int64_t held[HELD_KINDS];
} fault_board;

extern fault_board *faults;

/* Counts a call. If it is to fail, errno says why. */
bool fault_strikes(fault_kind kind);
/* Prints where the call numbered `first` was made, as addresses for addr2line. */
void print_fault_site(void);

/* Declares real_NAME, and starts the function that takes NAME's place. */
#define WRAP(type, name, parameters)                      \
    type real_##name parameters __asm__("__real_" #name); \
    type wrap_##name parameters __asm__("__wrap_" #name); \
    type wrap_##name parameters

#endif
