/* Errors that gather context on the way up. A message names the cause and the cure, starts in lower case and has no
 * final full stop. It puts an option's name in backquotes, so that the command can spell it as a flag. */
#ifndef HX_BASE_ERROR_H
#define HX_BASE_ERROR_H

#include "hearth.h"

#if defined(__MINGW32__) && !defined(__clang__) /* where plain printf means Microsoft's, from before C99 */
#define HX_PRINTF(format_index, first_index) __attribute__((format(gnu_printf, format_index, first_index)))
#else
#define HX_PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#endif
#define HX_NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* The message is made valid UTF-8 without control characters, so it may quote a file. Format no float here: that
 * follows the host's locale (see base/number.h). */
HX_NEVER_NULL HX_PRINTF(2, 3) hearth_error *hx_error(hearth_status status, const char *format, ...);
/* Allocates nothing. */
HX_NEVER_NULL hearth_error *hx_no_memory(void);
/* Takes `error` over and puts "context: " before its message. Passes NULL through. */
HX_PRINTF(2, 3) hearth_error *hx_error_context(hearth_error *error, const char *format, ...);
/* Takes `error` over and gives it the status that the caller knows better, unless memory ran out. Passes NULL
 * through. */
hearth_error *hx_error_as(hearth_error *error, hearth_status status);

/* For a step that the caller can do without: frees the error, and says whether there was none. */
static inline bool hx_error_ignore(hearth_error *error) {
    hearth_error_free(error);
    return !error;
}

#define HX_TRY(call)                     \
    do {                                 \
        hearth_error *hx_tried = (call); \
        if (hx_tried)                    \
            return hx_tried;             \
    } while (0)

#endif
