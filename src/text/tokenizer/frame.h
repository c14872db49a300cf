/* What HEARTH_ADD_SPECIAL puts around a text, or around a pair of them. */
#ifndef HX_TEXT_FRAME_H
#define HX_TEXT_FRAME_H

#include "base/error.h"

enum { HX_FIRST_TEXT = -2, HX_SECOND_TEXT = -3, HX_MAX_FRAME = 64 };

typedef struct hx_frame_slot {
    int32_t token; /* or one of the texts */
    int32_t type;
} hx_frame_slot;

typedef struct hx_frame {
    hx_frame_slot slots[HX_MAX_FRAME];
    size_t count;
} hx_frame;

typedef struct hx_frames {
    hx_frame single, pair;
} hx_frames;

/* The usual layouts of a pair. "(" opens, ")" closes, and after "|" the type is 1. */
#define HX_BERT_PAIR "(A)|B)"
#define HX_ROBERTA_PAIR "(A))B)"
#define HX_REPEATED_PAIR "(A)|(B)"

/* One text goes between `open` and `close`. Either may be HEARTH_NO_TOKEN. */
hx_frames hx_frames_of(const char *pair, int32_t open, int32_t close);

#endif
