#include "cli/console_windows.h"

#include <wchar.h>

#include "base/memory.h"
#include "base/utf8.h"

enum { PIECE = 4096, CTRL_D = 4, CTRL_Z = 26 };

DWORD hx_console_write(HANDLE console, hx_string text) {
    for (size_t at = 0, size; at < text.size; at += size) {
        size = text.size - at <= PIECE ? text.size - at : PIECE - hx_utf8_unfinished_size(text.data + at, PIECE);
        wchar_t wide[PIECE];
        DWORD count = (DWORD)MultiByteToWideChar(CP_UTF8, 0, text.data + at, (int)size, wide, PIECE), written;
        if (!WriteConsoleW(console, wide, count, &written, NULL))
            return GetLastError();
    }
    return 0;
}

/* Gathers UTF-16, since a read may end inside a character. */
static hx_line_end read_wide_line(hx_buffer *wide) {
    for (;;) {
        wchar_t piece[PIECE];
        DWORD count = 0;
        CONSOLE_READCONSOLE_CONTROL wake = {.nLength = sizeof wake, .dwCtrlWakeupMask = 1 << CTRL_D};
        SetLastError(0);
        bool is_read = ReadConsoleW(GetStdHandle(STD_INPUT_HANDLE), piece, PIECE, &count, &wake);
        if (!is_read || count == 0)
            return is_read || GetLastError() == ERROR_OPERATION_ABORTED ? HX_LINE_DROPPED : HX_INPUT_ENDED;
        if (wide->size == 0 && (piece[0] == CTRL_D || piece[0] == CTRL_Z))
            return HX_INPUT_ENDED;
        for (DWORD i = 0; i < count; i++) {
            if (piece[i] == L'\n')
                return HX_LINE_ENTERED;
            if (piece[i] != L'\r' && piece[i] != CTRL_D)
                hx_buffer_append(wide, &piece[i], sizeof *piece);
        }
    }
}

hx_line_end hx_console_read_line(hx_buffer *line) {
    hx_buffer wide = {0};
    hx_line_end end = read_wide_line(&wide);
    hx_buffer_append(&wide, L"", sizeof(wchar_t));
    char *text = wide.failed ? NULL : hx_narrow((const wchar_t *)wide.data);
    line->failed |= !text;
    if (text && end == HX_LINE_ENTERED)
        hx_buffer_append_text(line, text);
    hx_free(text);
    hx_buffer_free(&wide);
    return end;
}

bool hx_console_has_input(void) {
    INPUT_RECORD events[32];
    DWORD count = 0;
    PeekConsoleInputW(GetStdHandle(STD_INPUT_HANDLE), events, HX_COUNT(events), &count);
    for (DWORD i = 0; i < count; i++) {
        const KEY_EVENT_RECORD *key = &events[i].Event.KeyEvent;
        if (events[i].EventType == KEY_EVENT && key->bKeyDown && key->uChar.UnicodeChar)
            return true;
    }
    return false;
}
