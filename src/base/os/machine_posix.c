#include "base/os/machine.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#ifndef __APPLE__
#include <sys/random.h>
#endif

#include "base/hash.h"

static int64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

double hx_seconds(void) {
    return (double)read_clock(CLOCK_MONOTONIC) / 1e9;
}

int64_t hx_wall_clock_ns(void) {
#ifdef CLOCK_REALTIME_COARSE
    return read_clock(CLOCK_REALTIME_COARSE);
#else
    return read_clock(CLOCK_REALTIME);
#endif
}

uint64_t hx_entropy(void) {
    uint64_t bits;
#if defined(__APPLE__) || defined(__ANDROID__)
    arc4random_buf(&bits, sizeof bits);
    return bits;
#else
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits)
        return bits;
    return hx_mix(hx_mix((uint64_t)read_clock(CLOCK_REALTIME)) ^ (uint64_t)getpid() ^ (uintptr_t)&bits);
#endif
}

hx_date hx_local_date(void) {
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    return (hx_date){local.tm_year + 1900, local.tm_mon + 1, local.tm_mday, local.tm_hour,
                     local.tm_min,         local.tm_sec,     local.tm_wday, local.tm_yday};
}
