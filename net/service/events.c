#include "service/events.h"

#include "words.h"

/* Comments, and fields other than the data, mean nothing here. */
static void take_line(hx_events *events, hx_string line) {
    if (!hx_string_is(hx_string_split(&line, ':'), "data"))
        return;
    hx_net_drop_prefix(&line, " ");
    if (events->data.size)
        hx_buffer_append_byte(&events->data, '\n');
    hx_buffer_append(&events->data, line.data, line.size);
}

/* Moves input to the line, and says whether that is whole. A line ends in CR, LF or both. */
static bool fill_line(hx_events *events, hx_string *input) {
    if (events->follows_return)
        hx_net_drop_prefix(input, "\n");
    size_t size = 0;
    while (size < input->size && input->data[size] != '\n' && input->data[size] != '\r')
        size++;
    hx_buffer_append(&events->line, input->data, size);
    bool is_whole = size < input->size;
    events->follows_return = is_whole && input->data[size] == '\r';
    *input = hx_net_skip(*input, size + is_whole);
    return is_whole;
}

hearth_error *hx_events_next(hx_events *events, hx_string *input, hx_string *data) {
    if (events->is_handed_out)
        hx_buffer_cut(&events->data, 0);
    events->is_handed_out = false;
    while (!events->is_handed_out && input->size && fill_line(events, input)) {
        HX_TRY(hx_buffer_check(&events->line));
        hx_string line = {hx_buffer_text(&events->line), events->line.size};
        if (!events->has_lines)
            hx_net_drop_prefix(&line, "\xEF\xBB\xBF");
        events->has_lines = true;
        events->is_handed_out = !line.size && events->data.size;
        take_line(events, line);
        hx_buffer_cut(&events->line, 0);
    }
    *data = (hx_string){hx_buffer_text(&events->data), events->is_handed_out ? events->data.size : 0};
    return hx_buffer_check(&events->data);
}

void hx_events_free(hx_events *events) {
    hx_buffer_free(&events->line);
    hx_buffer_free(&events->data);
}
