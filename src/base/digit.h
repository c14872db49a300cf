#ifndef HX_BASE_DIGIT_H
#define HX_BASE_DIGIT_H

/* What a digit or an ASCII letter of either case is worth. Any other character gives 36, so compare with the base. */
static inline int hx_digit_value(int character) {
    if (character >= '0' && character <= '9')
        return character - '0';
    int letter = character | 0x20;
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 10 : 36;
}

#endif
