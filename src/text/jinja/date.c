/* strftime, which in the C library would follow the host's locale. */
#include "text/jinja/format.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/os/machine.h"
#include "text/jinja/strings.h"

typedef struct date_writer {
    hx_jinja *jinja;
    jinja_value text;
    hx_date date;
} date_writer;

static bool append_number(date_writer *writer, char code, bool is_padded) {
    const hx_date *date = &writer->date;
    const struct {
        char code;
        char padded_format[7];
        int value;
    } numbers[] = {
        {'Y', "%d", date->year},     {'y', "%02d", date->year % 100},
        {'m', "%02d", date->month},  {'d', "%02d", date->day},
        {'e', "%2d", date->day},     {'j', "%03d", date->day_of_year + 1},
        {'w', "%d", date->weekday},  {'u', "%d", (date->weekday + 6) % 7 + 1},
        {'H', "%02d", date->hour},   {'I', "%02d", (date->hour + 11) % 12 + 1},
        {'M', "%02d", date->minute}, {'S', "%02d", date->second},
    };
    for (size_t i = 0; i < HX_COUNT(numbers); i++) {
        if (numbers[i].code != code)
            continue;
        char digits[16];
        snprintf(digits, sizeof digits, is_padded ? numbers[i].padded_format : "%d", numbers[i].value);
        hx_jinja_append_literal(writer->jinja, &writer->text, digits);
        return true;
    }
    return false;
}

static bool append_word(date_writer *writer, char code) {
    static const char *const months[] = {"January", "February", "March",     "April",   "May",      "June",
                                         "July",    "August",   "September", "October", "November", "December"};
    static const char *const days[] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
    hx_string word;
    if (code == 'A' || code == 'a')
        word = hx_string_of(days[writer->date.weekday]);
    else if (code == 'B' || code == 'b')
        word = hx_string_of(months[writer->date.month - 1]);
    else if (code == 'p')
        word = hx_string_of(writer->date.hour < 12 ? "AM" : "PM");
    else
        return false;
    if (code == 'a' || code == 'b')
        word.size = 3;
    hx_jinja_append_bytes(writer->jinja, &writer->text, word, JINJA_FROM_TEMPLATE);
    return true;
}

/* What a code is short for. Python's time has no zone, so %z and %Z are empty. */
static const char *expansion(char code) {
    static const char *const expansions[] = {
        ['c'] = "%a %b %e %H:%M:%S %Y",
        ['D'] = "%m/%d/%y",
        ['x'] = "%m/%d/%y",
        ['F'] = "%Y-%m-%d",
        ['T'] = "%H:%M:%S",
        ['X'] = "%H:%M:%S",
        ['R'] = "%H:%M",
        ['n'] = "\n",
        ['t'] = "\t",
        ['%'] = "%",
        ['z'] = "",
        ['Z'] = "",
    };
    return (unsigned char)code < HX_COUNT(expansions) ? expansions[(unsigned char)code] : NULL;
}

static void append_formatted(date_writer *writer, jinja_value format) {
    hx_string bytes = jinja_bytes(format);
    size_t copied = 0;
    for (size_t at = 0; at + 1 < bytes.size && jinja_spend(writer->jinja, 10); at++) {
        if (bytes.data[at] != '%')
            continue;
        hx_jinja_append(writer->jinja, &writer->text, jinja_part(format, copied, at));
        copied = at++;
        bool is_padded = bytes.data[at] != '-' || at + 1 == bytes.size;
        at += !is_padded;
        char code = bytes.data[at];
        if (expansion(code))
            append_formatted(writer, hx_jinja_literal(writer->jinja, expansion(code)));
        else if (!append_number(writer, code, is_padded) && !append_word(writer, code))
            continue;
        copied = at + 1;
    }
    hx_jinja_append(writer->jinja, &writer->text, jinja_part(format, copied, bytes.size));
}

jinja_value hx_jinja_format_now(hx_jinja *jinja, jinja_value format) {
    date_writer writer = {jinja, jinja_empty(JINJA_STRING), hx_local_date()};
    jinja_spend(jinja, 500);
    append_formatted(&writer, format);
    return writer.text;
}
