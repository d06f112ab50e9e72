/* assert_error.h: checking that an error names its cause. */
#pragma once

#include <string.h>

#include "base/error.h"
#include "unit.h"

static inline void assert_error(const struct error *err, enum error_kind kind, const char *words)
{
    if (err->kind != kind || !strstr(err->detail, words))
        fail_msg("expected %d with '%s', got %d: %s", kind, words, err->kind, err->detail);
}
