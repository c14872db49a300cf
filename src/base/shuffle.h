#ifndef HX_BASE_SHUFFLE_H
#define HX_BASE_SHUFFLE_H

/* Picks lanes of two vectors by number. `Numbers` is a vector type of integers as wide as those lanes, which GCC needs
 * before version 12. */
#ifdef __clang__
#define HX_SHUFFLE(Numbers, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define HX_SHUFFLE(Numbers, a, b, ...) __builtin_shuffle(a, b, (Numbers){__VA_ARGS__})
#endif

#endif
