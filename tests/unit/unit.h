/* unit.h: what every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka 2 deprecates assert_in_range() for this, which cmocka 1 lacks. */
#ifndef assert_int_in_range
#define assert_int_in_range assert_in_range
#endif

#define TEST(name) static void name(void **state __attribute__((unused)))

/* SplitMix64: the same sequence from the same seed on every platform. */
static inline uint64_t seeded_next(uint64_t *seed)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15U;

    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

static inline uint64_t seeded_below(uint64_t *seed, uint64_t bound)
{
    return seeded_next(seed) % bound;
}
