/* The command's own calls to the operating system: standard streams, signals and the environment. */
#ifndef HX_CLI_SYSTEM_H
#define HX_CLI_SYSTEM_H

#include "base/arena.h"
#include "base/text.h"

typedef enum hx_stream { HX_STDIN, HX_STDOUT, HX_STDERR } hx_stream;

/* Call it first. `on_interrupt` runs as the signal handler for Ctrl-C; on Windows, on a thread of its own. */
void hx_system_start(void (*on_interrupt)(void));
/* Makes main's arguments UTF-8. */
hearth_error *hx_system_read_arguments(hx_arena *arena, int *count, char ***words);
/* A name under which stdin opens as a file, on Windows too. */
#define HX_STDIN_PATH "/dev/stdin"
#ifdef _WIN32
#define HX_EMPTY_INPUT_PATH "NUL"
#else
#define HX_EMPTY_INPUT_PATH "/dev/null"
#endif

/* These three are safe in a signal handler. Writing returns 0 or an errno value. */
bool hx_system_is_terminal(hx_stream stream);
int hx_system_write(hx_stream stream, hx_string bytes);
_Noreturn void hx_system_exit(int code);

/* The columns of the terminal on stderr. */
size_t hx_system_columns(void);
/* Whether stderr is a terminal that follows escape sequences. */
bool hx_system_takes_escapes(void);
/* False if stdin still has nothing to read, and has not ended, after that long. */
bool hx_system_await_input(int milliseconds);
/* An input is HX_STDIN, or a file or pipe opened here. */
hearth_error *hx_system_open_input(const char *path, int *input);
void hx_system_close_input(int input);
/* Waits for some bytes of the input that `name` stands for in a message. `count` is 0 at its end. */
hearth_error *hx_system_read(int input, const char *name, char *bytes, size_t capacity, size_t *count);

/* NULL when the variable is unset or empty. */
const char *hx_system_variable(const char *name);
/* The folder for Hearth's caches; NULL if the environment names none. */
hearth_error *hx_system_cache_folder(hx_arena *arena, const char **folder);

#endif
