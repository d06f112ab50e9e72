#include "base/clock.h"

#include <time.h>

static usec read_clock(clockid_t id)
{
    struct timespec now;

    clock_gettime(id, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

usec clock_monotonic(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

usec clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}
