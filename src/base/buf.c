#include "base/buf.h"

#include <assert.h>
#include <stdio.h>

#include "base/mem.h"

enum {
    SMALLEST_CAPACITY = 64
};

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

char *buf_reserve(struct buf *buf, size_t size)
{
    size_t needed = buf->size + size + 1;

    assert(needed > size);
    if (!buf->data || needed > buf->capacity) {
        buf->capacity = MAX(MAX(needed, buf->capacity * 2), SMALLEST_CAPACITY);
        buf->data = mem_resize(buf->data, buf->capacity, 1);
        buf->data[buf->size] = '\0';
    }
    return buf->data + buf->size;
}

void buf_commit(struct buf *buf, size_t size)
{
    assert(buf->size + size < buf->capacity);
    buf->size += size;
    buf->data[buf->size] = '\0';
}

void buf_add(struct buf *buf, const void *bytes, size_t size)
{
    char *end = buf_reserve(buf, size);

    if (size > 0)
        memcpy(end, bytes, size);
    buf_commit(buf, size);
}

void buf_add_span(struct buf *buf, struct span span)
{
    buf_add(buf, span.data, span.size);
}

void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_add_char(struct buf *buf, char c)
{
    buf_add(buf, &c, 1);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
{
    char *end = buf_reserve(buf, 0);
    size_t room = buf->capacity - buf->size;
    va_list again;

    va_copy(again, arguments);
    int length = vsnprintf(end, room, format, arguments);
    assert(length >= 0);
    if ((size_t)length >= room)
        vsnprintf(buf_reserve(buf, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
    buf_commit(buf, (size_t)length);
}

void buf_truncate(struct buf *buf, size_t size)
{
    if (size < buf->size) {
        buf->size = size;
        buf->data[size] = '\0';
    }
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

struct span buf_span(const struct buf *buf)
{
    return (struct span){buf_text(buf), buf->size};
}

char *buf_take(struct buf *buf)
{
    buf_reserve(buf, 0);

    char *text = buf->data;
    *buf = (struct buf){0};
    return text;
}
