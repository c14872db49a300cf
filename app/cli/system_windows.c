/* The streams are Windows' own handles, which carry bytes unchanged: the C library's would turn line ends. */
#include "cli/system.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "base/os/variable_windows.h"
#include "cli/console_windows.h"

#include <shellapi.h>

static void (*interrupt_handler)(void);
static bool console_takes_escapes;

/* An input that was opened here is its handle, which is a multiple of 4. */
static HANDLE handle_of(int stream) {
    static const DWORD standard[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    return stream <= HX_STDERR ? GetStdHandle(standard[stream]) : LongToHandle(stream);
}

static BOOL WINAPI handle_event(DWORD event) {
    if (event == CTRL_C_EVENT)
        interrupt_handler();
    return event == CTRL_C_EVENT;
}

void hx_system_start(void (*on_interrupt)(void)) {
    /* An empty drive is an error to explain, not a dialog. */
    SetErrorMode(SEM_FAILCRITICALERRORS);

    /* ONNX Runtime would otherwise report its start, unless the user has decided. The library may not set this. */
    if (!hx_system_variable("ORT_DISABLE_TELEMETRY"))
        SetEnvironmentVariableW(L"ORT_DISABLE_TELEMETRY", L"1");

    DWORD mode;
    console_takes_escapes = GetConsoleMode(handle_of(HX_STDERR), &mode) &&
                            SetConsoleMode(handle_of(HX_STDERR), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    interrupt_handler = on_interrupt;
    SetConsoleCtrlHandler(handle_event, TRUE);
}

hearth_error *hx_system_read_arguments(hx_arena *arena, int *count, char ***words) {
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), count);
    *words = wide ? hx_arena_alloc(arena, (size_t)*count + 1, sizeof **words) : NULL;
    bool is_whole = *words != NULL;
    for (int i = 0; is_whole && i < *count; i++) {
        char *word = hx_narrow(wide[i]);
        (*words)[i] = word ? hx_arena_strndup(arena, word, strlen(word)) : NULL;
        is_whole = (*words)[i] != NULL;
        hx_free(word);
    }
    LocalFree(wide);
    return is_whole ? NULL : hx_no_memory();
}

/* Not by its type, which NUL shares. */
bool hx_system_is_terminal(hx_stream stream) {
    DWORD mode;
    return GetConsoleMode(handle_of(stream), &mode);
}

int hx_system_write(hx_stream stream, hx_string bytes) {
    HANDLE handle = handle_of(stream);
    switch (hx_system_is_terminal(stream) ? hx_console_write(handle, bytes)
                                          : hx_windows_write(handle, bytes.data, bytes.size)) {
    case 0:
        return 0;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
    case ERROR_PIPE_NOT_CONNECTED:
        return EPIPE;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    default:
        return EIO;
    }
}

/* Not ExitProcess, which runs the libraries' exit code after stopping threads that may hold their locks. */
void hx_system_exit(int code) {
    for (;;)
        TerminateProcess(GetCurrentProcess(), (UINT)code);
}

size_t hx_system_columns(void) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    return GetConsoleScreenBufferInfo(handle_of(HX_STDERR), &screen)
               ? (size_t)screen.srWindow.Right - screen.srWindow.Left + 1
               : 80;
}

bool hx_system_takes_escapes(void) {
    const char *terminal = hx_system_variable("TERM");
    return console_takes_escapes && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* What was typed and is not read yet. */
static hx_buffer typed;
static size_t typed_taken;

static bool has_input(void) {
    DWORD waiting;
    if (hx_system_is_terminal(HX_STDIN))
        return typed_taken < typed.size || hx_console_has_input();
    return !PeekNamedPipe(handle_of(HX_STDIN), NULL, 0, NULL, &waiting, NULL) || waiting > 0;
}

/* Windows cannot wait on a pipe without reading it. */
bool hx_system_await_input(int milliseconds) {
    for (double end = hx_seconds() + milliseconds / 1000.0; !has_input(); Sleep(1))
        if (hx_seconds() >= end)
            return false;
    return true;
}

hearth_error *hx_system_open_input(const char *path, int *input) {
    HANDLE handle = hx_windows_open(path, GENERIC_READ, OPEN_EXISTING, 0);
    *input = HandleToLong(handle);
    return *input < 0 ? hx_error_as(hx_windows_error(GetLastError(), "open", path), HEARTH_INVALID_INPUT) : NULL;
}

void hx_system_close_input(int input) {
    if (input > HX_STDERR)
        CloseHandle(handle_of(input));
}

static hearth_error *read_typed(char *bytes, size_t capacity, size_t *count) {
    if (typed_taken == typed.size) {
        hx_buffer_cut(&typed, typed_taken = 0);
        if (hx_console_read_line(&typed) != HX_INPUT_ENDED)
            hx_buffer_append_byte(&typed, '\n');
    }
    *count = HX_MIN(capacity, typed.size - typed_taken);
    memcpy(bytes, hx_buffer_text(&typed) + typed_taken, *count);
    typed_taken += *count;
    return hx_buffer_check(&typed);
}

hearth_error *hx_system_read(int input, const char *name, char *bytes, size_t capacity, size_t *count) {
    if (input == HX_STDIN && hx_system_is_terminal(HX_STDIN))
        return read_typed(bytes, capacity, count);
    DWORD code = hx_windows_read(handle_of(input), bytes, capacity, count);
    /* A program that was started without stdin has nothing to read. */
    if (!code || (input == HX_STDIN && code == ERROR_INVALID_HANDLE))
        return NULL;
    return hx_error_as(hx_windows_error(code, "read", name), HEARTH_INVALID_INPUT);
}

const char *hx_system_variable(const char *name) {
    return hx_windows_variable(name);
}

hearth_error *hx_system_cache_folder(hx_arena *arena, const char **folder) {
    const char *caches = hx_system_variable("XDG_CACHE_HOME");
    if (!caches)
        caches = hx_system_variable("LOCALAPPDATA");
    *folder = hx_system_variable("HEARTH_CACHE");
    if (*folder || !caches)
        return NULL;
    *folder = hx_path_join(arena, caches, "hearth");
    return *folder ? NULL : hx_no_memory();
}
