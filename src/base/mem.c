#include "base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *mem_check(void *pointer)
{
    if (!pointer) {
        fputs("hookd: out of memory\n", stderr);
        abort();
    }
    return pointer;
}

void *mem_zalloc(size_t count, size_t size)
{
    return mem_check(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_resize(void *pointer, size_t count, size_t size)
{
    return mem_check(reallocarray(pointer, MAX(count, 1), MAX(size, 1)));
}

char *mem_printf(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return mem_check(length < 0 ? NULL : text);
}

char *mem_copy(const void *bytes, size_t size)
{
    char *copy = mem_check(malloc(size + 1));

    if (size > 0)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *mem_strdup(const char *text)
{
    return text ? mem_copy(text, strlen(text)) : NULL;
}

void mem_free_secret(char *text)
{
    if (text)
        explicit_bzero(text, strlen(text));
    free(text);
}
