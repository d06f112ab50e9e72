/* number.h: whole numbers as people write them. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Decimal digits, which "_" may group. Failures are ERROR_INVALID. */
bool number_parse(unsigned *out, struct span text, struct error *err) MUST_CHECK;
