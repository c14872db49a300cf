/* Lets a test steer the command's faults, through the file that FAULT_BOARD names. */
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "faults.h"

__attribute__((constructor)) static void share_board(void) {
    const char *path = getenv("FAULT_BOARD");
    FILE *file = path ? fopen(path, "r+") : NULL;
    if (!file)
        return;
    void *board = mmap(NULL, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    if (board == MAP_FAILED)
        abort();
    faults = board;
    fclose(file);
}

/* These allocate inside libmicrohttpd, out of the linker's reach. */

WRAP(struct MHD_Response *, MHD_create_response_from_callback,
     (uint64_t size, size_t block, MHD_ContentReaderCallback read, void *user, MHD_ContentReaderFreeCallback release)) {
    return fault_strikes(FAULT_HEAP) ? NULL : real_MHD_create_response_from_callback(size, block, read, user, release);
}

WRAP(enum MHD_Result, MHD_add_response_header, (struct MHD_Response * response, const char *name, const char *value)) {
    return fault_strikes(FAULT_HEAP) ? MHD_NO : real_MHD_add_response_header(response, name, value);
}
