#include "base/random.h"

#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>

void random_bytes(void *out, size_t size)
{
    if (RAND_bytes(out, (int)size) != 1) {
        fputs("hookd: the system gives no random bytes\n", stderr);
        abort();
    }
}

uint64_t random_u64(void)
{
    uint64_t value;

    random_bytes(&value, sizeof value);
    return value;
}
