#include "text/tokenizer/character_rules.h"

#include <utf8proc.h>

#include "base/memory.h"

enum { DOTTED_CAPITAL_I = 0x130, COMBINING_DOT = 0x307 };

static bool put(hx_replacement *replacement, uint32_t code) {
    replacement->size += hx_utf8_encode(code, replacement->bytes + replacement->size);
    return true;
}

static uint32_t small_letter(uint32_t code) {
    for (size_t i = 0; i < hx_newer_capital_count && hx_newer_capitals[i].first <= code; i++)
        if (code <= hx_newer_capitals[i].last)
            return hx_newer_capitals[i].first_small + code - hx_newer_capitals[i].first;
    return (uint32_t)utf8proc_tolower((utf8proc_int32_t)code);
}

bool hx_rule_lowercase(uint32_t code, hx_replacement *replacement) {
    if (code < 0x80)
        return code >= 'A' && code <= 'Z' && put(replacement, code - 'A' + 'a');
    if (code == DOTTED_CAPITAL_I)
        return put(replacement, 'i') && put(replacement, COMBINING_DOT);
    uint32_t small = small_letter(code);
    return small != code && put(replacement, small);
}

bool hx_rule_drop_nonspacing(uint32_t code, __attribute__((unused)) hx_replacement *replacement) {
    return code >= 0x80 && hx_character_set_has(&hx_nonspacing_characters, code);
}

bool hx_rule_drop_combining(uint32_t code, __attribute__((unused)) hx_replacement *replacement) {
    return code >= 0x80 && hx_character_set_has(&hx_combining_characters, code);
}

bool hx_rule_space_chinese(uint32_t code, hx_replacement *replacement) {
    if (code < 0x80 || !hx_character_set_has(&hx_chinese_characters, code))
        return false;
    return put(replacement, ' ') && put(replacement, code) && put(replacement, ' ');
}

bool hx_rule_clean_bert(uint32_t code, hx_replacement *replacement) {
    if (code >= ' ' && code <= '~')
        return false;
    if (code == HX_STRAY_BYTE || hx_character_set_has(&hx_control_characters, code))
        return true;
    return hx_character_set_has(&hx_whitespace_characters, code) && put(replacement, ' ');
}

bool hx_rule_clean_nmt(uint32_t code, hx_replacement *replacement) {
    static const hx_character_range controls[] = {{0x01, 0x08}, {0x0B, 0x0B}, {0x0E, 0x1F},
                                                  {0x7F, 0x7F}, {0x8F, 0x8F}, {0x9F, 0x9F}};
    static const hx_character_range blanks[] = {{0x09, 0x0D},     {0x1680, 0x1680}, {0x200B, 0x200F}, {0x2028, 0x2029},
                                                {0x2581, 0x2581}, {0xFEFF, 0xFEFF}, {0xFFFD, 0xFFFD}};
    static const hx_character_set dropped = {controls, HX_COUNT(controls)}, spaces = {blanks, HX_COUNT(blanks)};
    return hx_character_set_has(&dropped, code) || (hx_character_set_has(&spaces, code) && put(replacement, ' '));
}
