/* mem.h: allocation that cannot fail.
 *
 * Every queue in hookd is bounded and PostgreSQL holds all state, so running out of memory is
 * handled as a crash: the process aborts and its work is taken over. Release with free(). */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull))

/* Aborts on NULL: for objects that a library allocates. */
void *mem_check(void *pointer) NEVER_NULL;

void *mem_zalloc(size_t count, size_t size) NEVER_NULL;
void *mem_resize(void *pointer, size_t count, size_t size) NEVER_NULL;
char *mem_printf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;

/* Copies `size` bytes and adds a NUL. */
char *mem_copy(const void *bytes, size_t size) NEVER_NULL;

/* NULL gives NULL. */
char *mem_strdup(const char *text);

/* Wipes a string that held a secret, then frees it. Accepts NULL. */
void mem_free_secret(char *text);

#define NEW(type) ((type *)mem_zalloc(1, sizeof(type)))
