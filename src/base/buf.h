/* buf.h: a growing byte buffer. Zeroed is empty. Once written to, it always ends with a NUL. */
#pragma once

#include <stdarg.h>

#include "base/macros.h"
#include "base/span.h"

struct buf {
    char *data;
    size_t size;
    size_t capacity;
};

void buf_free(struct buf *buf);

/* Makes room for `size` more bytes, and returns where they go. buf_commit() then counts them. */
char *buf_reserve(struct buf *buf, size_t size);
void buf_commit(struct buf *buf, size_t size);

void buf_add(struct buf *buf, const void *bytes, size_t size);
void buf_add_span(struct buf *buf, struct span span);
void buf_add_text(struct buf *buf, const char *text);
void buf_add_char(struct buf *buf, char c);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Keeps the first `size` bytes, and the memory. */
void buf_truncate(struct buf *buf, size_t size);

/* Never NULL; valid until the next change. */
const char *buf_text(const struct buf *buf);
struct span buf_span(const struct buf *buf);

/* Hands the string to the caller and leaves the buffer empty. */
char *buf_take(struct buf *buf);
