/* Damages a sound input in many ways. Each copy fills its heap block exactly, so that ASan sees a read past its end. */
#ifndef TESTS_SUPPORT_DAMAGE_H
#define TESTS_SUPPORT_DAMAGE_H

#include "base/text.h"

typedef void damage_check(hx_string damaged);

/* Every start that is shorter than the whole. */
void for_each_cut(hx_string sound, damage_check *check);
/* Each of the first `span` bytes set to each of a few edge values, then `rounds` seeded changes of several at once. */
void for_each_mutation(hx_string sound, size_t span, size_t rounds, damage_check *check);

#endif
