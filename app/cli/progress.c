#include "cli/progress.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/os/machine.h"
#include "base/utf8.h"
#include "cli/output.h"
#include "cli/system.h"

enum { BAR_COLUMNS = 20, SHORTEST_LABEL = 16 };
static const double redraw_seconds = 0.1;

/* A thread that answers rows may load the model. */
static _Thread_local struct {
    uint64_t identity;   /* of the label and the total; 0 when no bar is up */
    uint64_t first_done; /* a resumed download's head start is no part of its speed */
    double started, drawn;
} bar;

static void append_bar(hx_buffer *line, uint64_t done, uint64_t total) {
    double share = (double)HX_MIN(done, total) / (double)total;
    hx_buffer_append_text(line, " [");
    for (int column = 1; column <= BAR_COLUMNS; column++)
        hx_buffer_append_byte(line, column <= share * BAR_COLUMNS ? '#' : '-');
    hx_buffer_append_byte(line, ']');
}

static void append_figures(hx_buffer *line, uint64_t done, uint64_t total, hx_progress_unit unit) {
    if (unit == HX_PROGRESS_BYTES)
        hx_buffer_format(line, " %s of %s", hx_format_bytes(done).text, hx_format_bytes(total).text);
    else
        hx_buffer_format(line, " %" PRIu64 " of %" PRIu64, done, total);
    double elapsed = bar.drawn - bar.started;
    if (elapsed < 1 || done <= bar.first_done || done >= total)
        return;
    double left = elapsed * (double)(total - done) / (double)(done - bar.first_done);
    if (left < 100)
        hx_buffer_format(line, ", %.0f s left", left);
    else
        hx_buffer_format(line, ", %.0f min left", left / 60);
}

/* A line that wrapped could not be drawn over, so the bar and then the label give way. */
static void draw(const char *label, uint64_t done, uint64_t total, hx_progress_unit unit) {
    size_t columns = hx_system_columns() - 1;
    hx_buffer figures = {0}, line = {0};
    if (total)
        append_figures(&figures, done, total, unit);
    bool has_bar = total && columns >= SHORTEST_LABEL + BAR_COLUMNS + 3 + figures.size;
    size_t taken = figures.size + (has_bar ? BAR_COLUMNS + 3 : 0);
    size_t label_size = HX_MIN(strlen(label), columns - HX_MIN(taken, columns));
    hx_buffer_append(&line, label, hx_utf8_valid_size(label, label_size));
    if (has_bar)
        append_bar(&line, done, total);
    hx_buffer_append(&line, hx_buffer_text(&figures), HX_MIN(figures.size, columns));
    hx_show_status(hx_buffer_text(&line));
    hx_buffer_free(&figures);
    hx_buffer_free(&line);
}

void hx_progress_show(const char *label, uint64_t done, uint64_t total, hx_progress_unit unit) {
    double now = hx_seconds();
    uint64_t identity = hx_hash(label, strlen(label), total) | 1;
    if (identity != bar.identity) {
        bar.identity = identity;
        bar.first_done = done;
        bar.started = now;
    } else if (now - bar.drawn < redraw_seconds) {
        return;
    }
    bar.drawn = now;
    draw(label, done, total, unit);
}

void hx_progress_clear(void) {
    bar.identity = 0;
    hx_show_status("");
}
