/* The steps that cut a text into words, which the model then encodes one by one. */
#ifndef HX_TEXT_PRE_TOKENIZER_H
#define HX_TEXT_PRE_TOKENIZER_H

#include "text/tokenizer/pattern.h"

enum { HX_MAX_PRE_TOKENIZER_STEPS = 16 };

/* GPT-2's words, and those of every ByteLevel step that splits. */
#define HX_GPT2_PATTERN "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"

/* What becomes of a match. */
typedef enum hx_split_behavior {
    HX_SPLIT_ISOLATED,
    HX_SPLIT_REMOVED,
    HX_SPLIT_MERGED_WITH_PREVIOUS,
    HX_SPLIT_MERGED_WITH_NEXT,
    HX_SPLIT_CONTIGUOUS
} hx_split_behavior;

typedef enum hx_prefix_rule { HX_PREFIX_ALWAYS, HX_PREFIX_FIRST, HX_PREFIX_NEVER } hx_prefix_rule;

typedef struct hx_pre_tokenizer_step {
    enum {
        HX_PRE_SPLIT,
        HX_PRE_MARK_SPACES, /* spells spaces as `marker`, and may put one before a word that lacks it */
        HX_PRE_SPELL_BYTES  /* in the byte-level alphabet */
    } kind;
    hx_pattern pattern;
    hx_split_behavior behavior;
    bool inverted;
    hx_string marker; /* borrowed */
    hx_prefix_rule prefix;
} hx_pre_tokenizer_step;

/* A zeroed pre-tokenizer leaves the text one word. */
typedef struct hx_pre_tokenizer {
    hx_pre_tokenizer_step steps[HX_MAX_PRE_TOKENIZER_STEPS];
    size_t count;
} hx_pre_tokenizer;

/* Takes the step's pattern over, on failure too. */
hearth_error *hx_pre_tokenizer_add(hx_pre_tokenizer *pre_tokenizer, hx_pre_tokenizer_step step);
/* Adds a step that isolates the matches of a regular expression. */
hearth_error *hx_pre_tokenizer_add_regex(hx_pre_tokenizer *pre_tokenizer, const char *source);
void hx_pre_tokenizer_free(hx_pre_tokenizer *pre_tokenizer);

/* Set the first three members and zero the rest; it keeps its memory from one text to the next. */
typedef struct hx_word_splitter {
    const hx_pre_tokenizer *pre_tokenizer;
    hearth_error *(*receive)(void *user, hx_string word);
    void *user;
    hx_search searches[HX_MAX_PRE_TOKENIZER_STEPS];
    hx_buffer spellings[HX_MAX_PRE_TOKENIZER_STEPS];
} hx_word_splitter;

/* Hands over the words in order; none is empty. `at_start` says that the text begins the input. */
hearth_error *hx_split_words(hx_word_splitter *splitter, hx_string text, bool at_start);
void hx_word_splitter_free(hx_word_splitter *splitter);

#endif
