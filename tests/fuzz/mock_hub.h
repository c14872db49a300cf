/* A hub in the place of libcurl's transfers, so that all above them runs and nothing is sent. Every repository holds
 * the paths that the input's file "files" lists. Each has the content of the input's file of that name, or else "{}".
 * A file named by a number, such as "2", is the whole HTTP reply to that request instead. */
#ifndef TESTS_FUZZ_MOCK_HUB_H
#define TESTS_FUZZ_MOCK_HUB_H

#include "input.h"

/* A request to any other host must not carry the token. */
#define MOCK_HUB "https://hub.invalid"

/* Counts the requests from 1 again. */
void mock_hub_start(const fuzz_input *input);

#endif
