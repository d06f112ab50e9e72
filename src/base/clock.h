/* clock.h: times and durations, all in microseconds. */
#pragma once

#include <stdint.h>

typedef int64_t usec;

#define MILLISECOND ((usec)1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

/* Never goes back, and runs on while the process or the machine is suspended. */
usec clock_monotonic(void);

/* Since 1970, by this machine's clock. Stored times use the database's instead. */
usec clock_wall(void);

/* Blocks, through any signal. A time below zero counts as none. */
void clock_sleep(usec time);
