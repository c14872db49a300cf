#include "base/memory.h"
#include "text/chat/go_translator.h"

const char *hx_go_fail(go_translator *t, const char *problem) {
    t->problem = t->problem ? t->problem : problem;
    t->rest.size = 0;
    return "";
}

const char *hx_go_check_text(go_translator *t, const char *text) {
    t->out_of_memory |= !text;
    return text ? text : hx_go_fail(t, "");
}

const char *hx_go_take_buffer(go_translator *t, hx_buffer *buffer) {
    const char *text = buffer->failed ? hx_go_check_text(t, NULL) : GO_TEXT(t, "%s", hx_buffer_text(buffer));
    hx_buffer_free(buffer);
    return text;
}

char hx_go_peek(const go_translator *t) {
    return (char)(t->rest.size ? t->rest.data[0] : 0);
}

hx_string hx_go_advance(go_translator *t, size_t count) {
    hx_string taken = {t->rest.data, HX_MIN(count, t->rest.size)};
    t->rest = (hx_string){t->rest.data + taken.size, t->rest.size - taken.size};
    return taken;
}

void hx_go_skip_spaces(go_translator *t) {
    while (go_is_in(hx_go_peek(t), " \t\r\n"))
        hx_go_advance(t, 1);
}

bool hx_go_take(go_translator *t, const char *text) {
    hx_go_skip_spaces(t);
    return hx_string_starts_with(t->rest, text) && hx_go_advance(t, strlen(text)).size;
}

hx_string hx_go_take_word(go_translator *t) {
    size_t size = 0;
    while (size < t->rest.size &&
           (go_is_capital(t->rest.data[size]) || go_is_in(t->rest.data[size], "abcdefghijklmnopqrstuvwxyz0123456789_")))
        size++;
    return hx_go_advance(t, size);
}

hx_string hx_go_take_until(go_translator *t, const char *end) {
    return hx_go_advance(t, hx_string_find(t->rest, hx_string_of(end)));
}

hx_string hx_go_take_variable_name(go_translator *t) {
    hx_string name = hx_go_advance(t, 1);
    name.size += hx_go_take_word(t).size;
    return name;
}
