/* timestamp.h: RFC 3339 times. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/span.h"

struct timestamp_text {
    char text[32];
};

/* Reads a time with any offset, in the years 1 to 9999. Also takes the forms that people paste: a
 * space or "t" for "T", "z", an offset of "+02" or "+0200", and a space where a query string ate
 * the "+". A time with no offset is ambiguous, and is refused (ERROR_INVALID). */
bool timestamp_parse(usec *out, struct span text, struct error *err) MUST_CHECK;

/* "2026-01-02T03:04:05.678Z"; finer digits are dropped. */
struct timestamp_text timestamp_format(usec time);

/* "2026-01-02T03:04:05.678901Z" */
struct timestamp_text timestamp_format_exact(usec time);
