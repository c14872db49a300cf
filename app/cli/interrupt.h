/* Ctrl-C ends the process at once with code 130, except while a command catches it in order to stop tidily. */
#ifndef HX_CLI_INTERRUPT_H
#define HX_CLI_INTERRUPT_H

#include "hearth_net.h"

enum { HX_EXIT_INTERRUPTED = 130 };

/* The signal handler. */
void hx_interrupt_handle(void);
/* Makes the abrupt end print an error as JSON. */
void hx_interrupt_use_json(void);

/* From here Ctrl-C is only recorded, and cancels `request` unless that is NULL. Forgets an earlier one. */
void hx_interrupt_catch(hearth_request *request);
bool hx_interrupted(void);
/* Goes on catching but leaves the request alone, and says whether Ctrl-C came. */
bool hx_interrupt_detach(void);
/* Stops catching, and says whether Ctrl-C came. */
bool hx_interrupt_release(void);

#endif
