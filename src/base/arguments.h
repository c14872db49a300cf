/* The first lines of a public function: a NULL where something is needed is an error, never a crash. */
#ifndef HX_BASE_ARGUMENTS_H
#define HX_BASE_ARGUMENTS_H

#include "base/error.h"

#define HX_REQUIRE(argument)                                                                 \
    do {                                                                                     \
        if (!(argument))                                                                     \
            return hx_error(HEARTH_INVALID_INPUT, "the argument \"%s\" is NULL", #argument); \
    } while (0)

/* An array may be NULL when it is empty. */
#define HX_REQUIRE_ARRAY(argument, count) \
    do {                                  \
        if ((count) > 0)                  \
            HX_REQUIRE(argument);         \
    } while (0)

/* Zeroes an output, as a failure must leave it, unless it is NULL. */
#define HX_CLEAR(output)   \
    do {                   \
        if (output)        \
            *(output) = 0; \
    } while (0)

/* Outputs come before the other checks. */
#define HX_OUTPUT(output)   \
    do {                    \
        HX_REQUIRE(output); \
        *(output) = 0;      \
    } while (0)

#endif
