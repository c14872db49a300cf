/* The calls of utf8proc that Hearth makes, answered by ICU, for a Windows build that has no utf8proc. */
#include <utf8proc.h>

#include <string.h>
#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>

enum { MOST_UNITS = 32 };

/* In utf8proc's order. */
static const char *const categories[] = {"Cn", "Lu", "Ll", "Lt", "Lm", "Lo", "Mn", "Mc", "Me", "Nd",
                                         "Nl", "No", "Pc", "Pd", "Ps", "Pe", "Pi", "Pf", "Po", "Sm",
                                         "Sc", "Sk", "So", "Zs", "Zl", "Zp", "Cc", "Cf", "Cs", "Co"};

const char *utf8proc_category_string(utf8proc_int32_t code) {
    return u_getPropertyValueName(UCHAR_GENERAL_CATEGORY, u_charType(code), U_SHORT_PROPERTY_NAME);
}

utf8proc_category_t utf8proc_category(utf8proc_int32_t code) {
    const char *name = utf8proc_category_string(code);
    utf8proc_category_t category = UTF8PROC_CATEGORY_CO;
    while (category != UTF8PROC_CATEGORY_CN && strcmp(categories[category], name) != 0)
        category--;
    return category;
}

utf8proc_int32_t utf8proc_tolower(utf8proc_int32_t code) {
    return u_tolower(code);
}

utf8proc_int32_t utf8proc_toupper(utf8proc_int32_t code) {
    return u_toupper(code);
}

utf8proc_int32_t utf8proc_totitle(utf8proc_int32_t code) {
    return u_totitle(code);
}

/* It tells only the combining class. */
const utf8proc_property_t *utf8proc_get_property(utf8proc_int32_t code) {
    static _Thread_local utf8proc_property_t property;
    property.combining_class = u_getCombiningClass(code);
    return &property;
}

utf8proc_ssize_t utf8proc_decompose_char(utf8proc_int32_t code, utf8proc_int32_t *dst, utf8proc_ssize_t bufsize,
                                         utf8proc_option_t options, int *last_boundclass) {
    (void)last_boundclass;
    UErrorCode status = U_ZERO_ERROR;
    UChar given[MOST_UNITS], changed[MOST_UNITS];
    int32_t size, count = 0;
    u_strFromUTF32(given, MOST_UNITS, &size, &code, 1, &status);
    if (options & UTF8PROC_CASEFOLD) {
        size = u_strFoldCase(changed, MOST_UNITS, given, size, U_FOLD_CASE_DEFAULT, &status);
    } else {
        const UNormalizer2 *form =
            (options & UTF8PROC_COMPAT ? unorm2_getNFKDInstance : unorm2_getNFDInstance)(&status);
        size = unorm2_normalize(form, given, size, changed, MOST_UNITS, &status);
    }
    u_strToUTF32(dst, (int32_t)bufsize, &count, changed, size, &status);
    return U_SUCCESS(status) || status == U_BUFFER_OVERFLOW_ERROR ? count : UTF8PROC_ERROR_NOTASSIGNED;
}

/* It only composes. A character joins the last starter, unless one between them has as high a class. */
utf8proc_ssize_t utf8proc_normalize_utf32(utf8proc_int32_t *buffer, utf8proc_ssize_t length,
                                          utf8proc_option_t options) {
    (void)options;
    UErrorCode status = U_ZERO_ERROR;
    const UNormalizer2 *form = unorm2_getNFCInstance(&status);
    utf8proc_ssize_t kept = 0, starter = -1;
    for (utf8proc_ssize_t i = 0; i < length; i++) {
        int class = u_getCombiningClass(buffer[i]);
        bool reaches = starter >= 0 && (starter == kept - 1 || u_getCombiningClass(buffer[kept - 1]) < class);
        UChar32 joined = reaches ? unorm2_composePair(form, buffer[starter], buffer[i]) : -1;
        if (joined >= 0) {
            buffer[starter] = joined;
            continue;
        }
        starter = class == 0 ? kept : starter;
        buffer[kept++] = buffer[i];
    }
    return kept;
}

static bool joins_syllable(int left, int right) {
    if (left == U_GCB_L)
        return right == U_GCB_L || right == U_GCB_V || right == U_GCB_LV || right == U_GCB_LVT;
    if (left == U_GCB_V || left == U_GCB_LV)
        return right == U_GCB_V || right == U_GCB_T;
    return (left == U_GCB_T || left == U_GCB_LVT) && right == U_GCB_T;
}

static bool is_control(int kind) {
    return kind == U_GCB_CR || kind == U_GCB_LF || kind == U_GCB_CONTROL;
}

/* The rules of Unicode 15's annex 29. */
utf8proc_bool utf8proc_grapheme_break_stateful(utf8proc_int32_t codepoint1, utf8proc_int32_t codepoint2,
                                               utf8proc_int32_t *state) {
    enum { PLAIN, IN_PICTURE, AFTER_ODD_FLAG_LETTER };
    int left = u_getIntPropertyValue(codepoint1, UCHAR_GRAPHEME_CLUSTER_BREAK);
    int right = u_getIntPropertyValue(codepoint2, UCHAR_GRAPHEME_CLUSTER_BREAK);
    bool joins_picture =
        *state == IN_PICTURE && left == U_GCB_ZWJ && u_hasBinaryProperty(codepoint2, UCHAR_EXTENDED_PICTOGRAPHIC);
    if (left == U_GCB_REGIONAL_INDICATOR)
        *state = *state == AFTER_ODD_FLAG_LETTER ? PLAIN : AFTER_ODD_FLAG_LETTER;
    else if (u_hasBinaryProperty(codepoint1, UCHAR_EXTENDED_PICTOGRAPHIC))
        *state = IN_PICTURE;
    else if (left != U_GCB_EXTEND || *state != IN_PICTURE)
        *state = PLAIN;
    if (is_control(left) || is_control(right))
        return left != U_GCB_CR || right != U_GCB_LF;
    return !(joins_picture || joins_syllable(left, right) || left == U_GCB_PREPEND || right == U_GCB_EXTEND ||
             right == U_GCB_ZWJ || right == U_GCB_SPACING_MARK ||
             (right == U_GCB_REGIONAL_INDICATOR && *state == AFTER_ODD_FLAG_LETTER));
}

utf8proc_ssize_t utf8proc_encode_char(utf8proc_int32_t code, utf8proc_uint8_t *dst) {
    int32_t size = 0;
    U8_APPEND_UNSAFE(dst, size, code);
    return size;
}

utf8proc_ssize_t utf8proc_iterate(const utf8proc_uint8_t *str, utf8proc_ssize_t len, utf8proc_int32_t *code) {
    int32_t used = 0;
    U8_NEXT(str, used, (int32_t)len, *code);
    return *code < 0 ? UTF8PROC_ERROR_INVALIDUTF8 : used;
}
