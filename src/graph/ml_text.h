/* How text becomes words. Where Python and ONNX Runtime differ, this follows Python, which the model was trained with:
 * \w, \d, \s and \b know all of Unicode, and of a pattern's alternatives the first wins, not the longest. */
#ifndef HX_GRAPH_ML_TEXT_H
#define HX_GRAPH_ML_TEXT_H

#include "graph/ml_dictionary.h"

typedef enum hx_letter_case { HX_CASE_KEPT, HX_CASE_LOWER, HX_CASE_UPPER } hx_letter_case;

/* Bytes that are no valid UTF-8 stay as they are. */
void hx_append_in_case(hx_buffer *buffer, hx_string text, hx_letter_case letter_case);

typedef struct hx_text_normalizer {
    hx_letter_case letter_case;
    hx_dictionary stop_words;
    hx_letter_case stop_word_case; /* that they are kept and compared in */
} hx_text_normalizer;

typedef struct hx_word_pattern hx_word_pattern;
typedef struct hx_word_finder hx_word_finder;

hearth_error *hx_word_pattern_compile(hx_arena *arena, hx_string source, const hx_word_pattern **pattern);
hearth_error *hx_word_finder_create(hx_word_finder **finder);
/* The next match in valid UTF-8 that is not empty; its size is 0 if there is none. A `start` of 0 begins a new text,
 * which may take a number of steps in proportion to its size. */
hearth_error *hx_word_find(hx_word_finder *finder, const hx_word_pattern *pattern, hx_string text, size_t start,
                           hx_string *match);
void hx_word_finder_free(hx_word_finder *finder);

/* Each pattern in turn splits what the one before it left. */
typedef struct hx_text_splitter {
    const hx_word_pattern **patterns;
    size_t pattern_count;
    bool separates;  /* the tokens are what lies between the matches */
    size_t shortest; /* in characters; at least 1 */
    bool marks_ends; /* with the tokens U+0002 and U+0003 */
    hx_string padding;
} hx_text_splitter;

#endif
