/* What the tests do to the system that the library itself never does. Each fails the test if it cannot. */
#ifndef TESTS_SUPPORT_SYSTEM_H
#define TESTS_SUPPORT_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"

/* A new folder inside `parent`, or among the system's temporary files if that is NULL. */
char *make_unique_folder(hx_arena *arena, const char *parent);
void remove_tree(const char *path);
/* As fopen, with a UTF-8 path. */
FILE *open_file(const char *path, const char *mode);
void move_file(const char *from, const char *to);
/* What it grows by takes no room. */
void resize_file(const char *path, uint64_t size);
void set_modified(const char *path, int64_t seconds);
bool admits_only_its_owner(const char *path);

/* On Windows these two skip the test: a folder there holds no pipes, and links need a privilege. */
void make_pipe(const char *path);
void make_link(const char *target, const char *path);

/* NULL unsets it. */
void set_variable(const char *name, const char *value);
void pause_for(unsigned milliseconds);
/* Returns what `run` returns, from a thread with a stack of that many bytes. */
void *run_with_stack(size_t size, void *(*run)(void *), void *argument);
/* Takes connections on loopback and never answers, for as long as the program runs. Returns its port. */
unsigned start_silent_server(void);

#endif
