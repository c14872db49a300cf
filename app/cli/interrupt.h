/* Ctrl-C ends the process at once with code 130, except while a command catches it in order to stop tidily. */
#ifndef HX_CLI_INTERRUPT_H
#define HX_CLI_INTERRUPT_H

#include "hearth.h"

/* From here Ctrl-C is only recorded, and cancels `generator` unless that is NULL. */
void hx_interrupt_catch(hearth_generator *generator);
bool hx_interrupted(void);
/* Stops catching, and says whether Ctrl-C came. */
bool hx_interrupt_release(void);

#endif
