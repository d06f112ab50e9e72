/* json_samples.h: JSON for tests to read. */
#pragma once

#include "base/scan.h"
#include "unit.h"

#define SAMPLE_PICK(seed, choices) ((choices)[seeded_below(seed, COUNT_OF(choices))])

static inline void sample_space(struct buf *out, uint64_t *seed)
{
    static const char *const spaces[] = {"", "", "", " ", "\r\n\t"};

    buf_add_text(out, SAMPLE_PICK(seed, spaces));
}

static inline void sample_string(struct buf *out, uint64_t *seed)
{
    static const char *const pieces[] = {"a",
                                         "b",
                                         "plain words",
                                         "]},:",
                                         "\\\"",
                                         "\\\\",
                                         "\\/",
                                         "\\b\\f\\n\\r\\t",
                                         "\\u001F",
                                         "\\u00e9",
                                         "\\u20AC",
                                         "\\ud83d\\ude00",
                                         "é",
                                         "€",
                                         "😀"};

    buf_add_char(out, '"');
    for (uint64_t count = seeded_below(seed, 5); count > 0; count--)
        buf_add_text(out, SAMPLE_PICK(seed, pieces));
    buf_add_char(out, '"');
}

/* Appends a random valid value. */
static inline void sample_json(struct buf *out, uint64_t *seed, int depth)
{
    static const char *const scalars[] = {
        "true", "false", "null", "0",      "-0",
        "42",   "-1.50", "2E+3", "0.1e-2", "123456789012345678901234567890"};
    enum scan_type type = seeded_below(seed, depth > 0 ? SCAN_OBJECT + 1 : SCAN_ARRAY);

    sample_space(out, seed);
    if (type == SCAN_STRING) {
        sample_string(out, seed);
    } else if (type == SCAN_ARRAY || type == SCAN_OBJECT) {
        buf_add_char(out, type == SCAN_ARRAY ? '[' : '{');
        sample_space(out, seed);
        for (uint64_t count = seeded_below(seed, 6); count > 0; count--) {
            if (type == SCAN_OBJECT) {
                sample_string(out, seed);
                sample_space(out, seed);
                buf_add_char(out, ':');
            }
            sample_json(out, seed, depth - 1);
            buf_add_text(out, count > 1 ? "," : "");
        }
        buf_add_char(out, type == SCAN_ARRAY ? ']' : '}');
    } else {
        buf_add_text(out, SAMPLE_PICK(seed, scalars));
    }
    sample_space(out, seed);
}

static inline void sample_repeat(struct buf *out, const char *text, size_t count)
{
    while (count-- > 0)
        buf_add_text(out, text);
}
