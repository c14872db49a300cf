#include "text/grammar/characters.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/memory.h"

enum { CATEGORY_WORK = 1 << 16 };

void hx_characters_add(hx_grammar *grammar, hx_characters *set, uint32_t first, uint32_t last) {
    if (set->count > 0 && set->ranges[set->count - 1].last + 1 == first)
        set->ranges[set->count - 1].last = last;
    else if (HX_RESERVE(set->ranges, set->capacity, set->count + 1))
        set->ranges[set->count++] = (hx_character_range){first, last};
    else
        hx_grammar_fail(grammar, hx_no_memory());
}

static int compare_ranges(const void *a, const void *b) {
    uint32_t x = ((const hx_character_range *)a)->first, y = ((const hx_character_range *)b)->first;
    return (x > y) - (x < y);
}

static void sort_and_merge(hx_characters *set) {
    if (set->count == 0)
        return;
    qsort(set->ranges, set->count, sizeof *set->ranges, compare_ranges);
    hx_character_range *kept = set->ranges;
    for (size_t i = 1; i < set->count; i++)
        if (set->ranges[i].first <= kept->last + 1)
            kept->last = HX_MAX(kept->last, set->ranges[i].last);
        else
            *++kept = set->ranges[i];
    set->count = (size_t)(kept - set->ranges) + 1;
}

void hx_characters_invert(hx_grammar *grammar, hx_characters *set) {
    hx_characters others = {0};
    uint32_t next = 0;
    sort_and_merge(set);
    for (size_t i = 0; i < set->count; next = set->ranges[i++].last + 1)
        if (set->ranges[i].first > next)
            hx_characters_add(grammar, &others, next, set->ranges[i].first - 1);
    if (next <= HX_LAST_CHARACTER)
        hx_characters_add(grammar, &others, next, HX_LAST_CHARACTER);
    hx_free(set->ranges);
    *set = others;
}

/* The last of some characters that have this one's category. The upper planes hold only tags, variation selectors and
 * private use, so most of them need no look-up. */
static uint32_t last_alike(uint32_t code) {
    static const hx_character_range runs[] = {
        {0x40000, 0xDFFFF}, {0xE1000, 0xEFFFF}, {0xF0000, 0xFFFFD}, {0x100000, 0x10FFFD}};
    for (size_t i = 0; i < HX_COUNT(runs) && runs[i].first <= code; i++)
        if (runs[i].first == code)
            return runs[i].last;
    return code;
}

bool hx_characters_add_category(hx_grammar *grammar, hx_characters *set, hx_string name) {
    bool is_known = false;
    hx_grammar_work(grammar, CATEGORY_WORK);
    for (uint32_t code = 0, last; (name.size == 1 || name.size == 2) && code <= HX_LAST_CHARACTER; code = last + 1) {
        const char *category = utf8proc_category_string((utf8proc_int32_t)code);
        last = last_alike(code);
        if (category[0] == name.data[0] && (name.size == 1 || category[1] == name.data[1])) {
            hx_characters_add(grammar, set, code, last);
            is_known = true;
        }
    }
    return is_known;
}

/* A way to write a number as `count` digits, of which all but the first have `bits` bits. */
typedef struct numeral {
    unsigned count, bits;
    hx_term (*digits)(hx_grammar *grammar, const struct numeral *form, unsigned place, uint32_t low, uint32_t high);
} numeral;

/* The numbers from `low` to `high`, from digit `place` on. */
static hx_term spell(hx_grammar *grammar, const numeral *form, unsigned place, uint32_t low, uint32_t high) {
    if (low > high)
        return HX_NO_TEXT;
    if (place == form->count)
        return HX_EMPTY_TEXT;
    unsigned shift = (form->count - place - 1) * form->bits;
    uint32_t rest = (1U << shift) - 1;
    bool is_block = low >> shift == high >> shift || ((low & rest) == 0 && (high & rest) == rest);
    if (is_block) {
        hx_term first = form->digits(grammar, form, place, low >> shift, high >> shift);
        return hx_term_then(grammar, first, spell(grammar, form, place + 1, low & rest, high & rest));
    }
    uint32_t split = low & rest ? (low | rest) + 1 : high & ~rest;
    hx_term lower = spell(grammar, form, place, low, split - 1);
    return hx_term_or(grammar, lower, spell(grammar, form, place, split, high));
}

static hx_term utf8_digits(hx_grammar *grammar, const numeral *form, unsigned place, uint32_t low, uint32_t high) {
    static const unsigned leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    unsigned base = place ? 0x80 : leads[form->count];
    return hx_term_range(grammar, base + low, base + high);
}

static hx_term hex_digits(hx_grammar *grammar, const numeral *form, unsigned place, uint32_t low, uint32_t high) {
    (void)form, (void)place;
    hx_term digits = hx_term_range(grammar, '0' + low, '0' + HX_MIN(high, 9));
    for (unsigned ten = 'A'; high >= 10 && ten <= 'a'; ten += 'a' - 'A')
        digits = hx_term_or(grammar, digits, hx_term_range(grammar, ten + HX_MAX(low, 10) - 10, ten + high - 10));
    return digits;
}

static hx_term escaped_units(hx_grammar *grammar, uint32_t low, uint32_t high) {
    hx_term digits = spell(grammar, &(numeral){4, 4, hex_digits}, 0, low, high);
    return digits == HX_NO_TEXT ? digits : hx_term_then(grammar, hx_term_text(grammar, "\\u"), digits);
}

static hx_term surrogates(hx_grammar *grammar, const numeral *form, unsigned place, uint32_t low, uint32_t high) {
    (void)form;
    uint32_t base = place ? 0xDC00 : 0xD800 - (0x10000 >> 10);
    return escaped_units(grammar, base + low, base + high);
}

static void add_json_ascii(hx_grammar *grammar, hx_character_range range) {
    static const hx_character_range bare[] = {{' ', '!'}, {'#', '['}, {']', 0x7F}};
    static const char meanings[] = "\"\\/\b\f\n\r\t", letters[] = "\"\\/bfnrt";
    for (size_t i = 0; i < HX_COUNT(bare); i++)
        hx_choice_add(grammar,
                      hx_term_range(grammar, HX_MAX(range.first, bare[i].first), HX_MIN(range.last, bare[i].last)));
    for (size_t i = 0; meanings[i]; i++)
        if ((uint32_t)meanings[i] >= range.first && (uint32_t)meanings[i] <= range.last)
            hx_choice_add(grammar, hx_term_text(grammar, (char[]){'\\', letters[i], 0}));
    hx_choice_add(grammar, escaped_units(grammar, range.first, HX_MIN(range.last, 0x1F)));
}

static void add_spellings(hx_grammar *grammar, hx_character_range range, hx_spelling spelling) {
    static const struct {
        uint32_t first, last, size;
    } parts[] = {{0x80, 0x7FF, 2}, {0x800, 0xD7FF, 3}, {0xE000, 0xFFFF, 3}, {0x10000, HX_LAST_CHARACTER, 4}};
    if (spelling == HX_SPELL_JSON)
        add_json_ascii(grammar, range);
    else
        hx_choice_add(grammar, hx_term_range(grammar, range.first, HX_MIN(range.last, 0x7F)));
    for (size_t i = 0; i < HX_COUNT(parts); i++) {
        uint32_t low = HX_MAX(range.first, parts[i].first), high = HX_MIN(range.last, parts[i].last);
        hx_choice_add(grammar, spell(grammar, &(numeral){parts[i].size, 6, utf8_digits}, 0, low, high));
        if (spelling == HX_SPELL_JSON)
            hx_choice_add(grammar, parts[i].size < 4 ? escaped_units(grammar, low, high)
                                                     : spell(grammar, &(numeral){2, 10, surrogates}, 0, low, high));
    }
}

hx_term hx_term_characters(hx_grammar *grammar, hx_characters *set, hx_spelling spelling) {
    size_t mark = hx_choice_begin(grammar);
    sort_and_merge(set);
    for (size_t i = 0; i < set->count; i++)
        add_spellings(grammar, set->ranges[i], spelling);
    return hx_choice_end(grammar, mark);
}

hx_term hx_term_character_range(hx_grammar *grammar, uint32_t first, uint32_t last, hx_spelling spelling) {
    return hx_term_characters(grammar, &(hx_characters){&(hx_character_range){first, last}, 1, 1}, spelling);
}

hx_term hx_term_any_text(hx_grammar *grammar, uint32_t least, uint32_t most, hx_spelling spelling) {
    return hx_term_repeat(grammar, hx_term_character_range(grammar, 0, HX_LAST_CHARACTER, spelling), least, most);
}
