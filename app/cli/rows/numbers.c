#include "cli/rows/numbers.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "cli/rows/record.h"

static const char digits[] = "0123456789";

static bool read_word(hx_string cell, hx_written_number *number) {
    static const char *const words[][2] = {{"", "NaN"},
                                           {"NaN", "NaN"},
                                           {"NA", "NaN"},
                                           {"N/A", "NaN"},
                                           {"#N/A", "NaN"},
                                           {"<NA>", "NaN"},
                                           {"null", "NaN"},
                                           {"None", "NaN"},
                                           {"?", "NaN"},
                                           {"-", "NaN"},
                                           {"inf", "Infinity"},
                                           {"-inf", "-Infinity"},
                                           {"Infinity", "Infinity"},
                                           {"-Infinity", "-Infinity"},
                                           {"true", "true"},
                                           {"false", "false"}};
    for (size_t i = 0; i < HX_COUNT(words); i++)
        if (hx_string_equal_any_case(cell, hx_string_of(words[i][0]))) {
            memcpy(number->plain, words[i][1], strlen(words[i][1]) + 1);
            number->kind = strcmp(number->plain, "NaN") == 0 ? HX_MISSING_NUMBER : HX_NUMBER;
            return true;
        }
    return false;
}

/* Typographic signs become ASCII, and every mark that can only group digits becomes a space. */
static void simplify(hx_string cell, char *plain) {
    static const char *const signs[][2] = {{"\u2212", "-"}, {"\u00A0", " "}, {"\u202F", " "},
                                           {"\u2009", " "}, {"\u2019", " "}, {"'", " "}};
    while (cell.size) {
        size_t used = 1;
        *plain = cell.data[0];
        for (size_t i = 0; i < HX_COUNT(signs) && (cell.data[0] & 0x80 || cell.data[0] == '\''); i++)
            if (hx_string_starts_with(cell, signs[i][0])) {
                used = strlen(signs[i][0]);
                *plain = signs[i][1][0];
            }
        plain++;
        cell = (hx_string){cell.data + used, cell.size - used};
    }
    *plain = '\0';
}

/* How many groups of three digits follow the first digits, each after the same mark. */
static size_t count_groups(const char *start) {
    size_t lead = strspn(start, digits), count = 0;
    char mark = start[lead];
    if (lead < 1 || lead > 3 || start[0] == '0' || !mark || !strchr(" ,.", mark))
        return 0;
    for (start += lead; *start == mark && strspn(start + 1, digits) == 3; start += 4)
        count++;
    return *start == mark || *start == 'e' || *start == 'E' ? 0 : count;
}

hx_written_number hx_number_read(hx_string cell, char decimal_mark) {
    hx_written_number number = {.kind = HX_NOT_A_NUMBER};
    cell = hx_cell_trim(cell);
    bool ends_in_digit = cell.size && strchr(digits, cell.data[cell.size - 1]);
    if (cell.size > HX_LONGEST_NUMBER || (!ends_in_digit && read_word(cell, &number)))
        return number;
    simplify(cell, number.plain);
    char *start = number.plain + (number.plain[0] == '-' || number.plain[0] == '+');
    char *mark = start + strspn(start, digits), group_mark = *mark;
    size_t groups = count_groups(start);
    bool goes_either_way = groups == 1 && *mark != ' ' && !mark[4];
    if (goes_either_way && !decimal_mark)
        return (hx_written_number){.kind = HX_AMBIGUOUS_NUMBER};
    if (goes_either_way && *mark == decimal_mark)
        groups = 0;
    for (size_t i = 0; i < groups; i++, mark += 3)
        memmove(mark, mark + 1, strlen(mark));
    char proven = (char)(*mark == ',' || *mark == '.'   ? *mark
                         : !groups || group_mark == ' ' ? 0
                                                        : ',' + '.' - group_mark);
    if (*mark == ',')
        *mark = '.';
    double value;
    if (hx_parse_double(hx_string_of(number.plain), &value)) {
        number.kind = HX_NUMBER;
        number.decimal_mark = (char)(goes_either_way ? 0 : proven);
    }
    return number;
}
