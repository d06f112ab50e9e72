#include "base/clock.h"

#include <errno.h>
#include <time.h>

#include "base/macros.h"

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

void clock_sleep(usec time)
{
    struct timespec left = {MAX(time, 0) / SECOND, MAX(time, 0) % SECOND * 1000};

    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}
