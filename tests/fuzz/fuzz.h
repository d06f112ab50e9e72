/* fuzz.h: what every fuzzer includes. Each fuzz_NAME.c starts from the lines of seeds/NAME.txt. */
#pragma once

#include <assert.h>
#include <stdint.h>

#include "base/span.h"

/* The fuzzer's own part: asserts what must hold for any input. */
static void fuzz(struct span input);

/* NOLINTBEGIN(readability-identifier-naming): libFuzzer chose the name */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz((struct span){(const char *)data, size});
    return 0;
}
/* NOLINTEND(readability-identifier-naming) */
