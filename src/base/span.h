/* span.h: borrowed bytes, not NUL-terminated. */
#pragma once

#include <stdbool.h>
#include <string.h>

struct span {
    const char *data; /* NULL means absent, which differs from empty */
    size_t size;
};

static inline struct span span_of(const char *text)
{
    return (struct span){text, text ? strlen(text) : 0};
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool span_is(struct span span, const char *text)
{
    return span_equal(span, span_of(text));
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
    size_t size = strlen(prefix);

    return span.size >= size && span_is((struct span){span.data, size}, prefix);
}

/* What follows the first `count` bytes. */
static inline struct span span_after(struct span span, size_t count)
{
    return (struct span){span.data + count, span.size - count};
}

static inline bool span_is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline struct span span_trim(struct span span)
{
    while (span.size > 0 && span_is_space(span.data[0]))
        span = span_after(span, 1);
    while (span.size > 0 && span_is_space(span.data[span.size - 1]))
        span.size--;
    return span;
}
