/* flags.h: fills a command's options from its arguments, as a table of flags declares. */
#pragma once

#include "base/error.h"

/* Borrowed texts, in the order given. */
struct flag_list {
    const char **items;
    size_t count;
};

/* What a flag takes, and the type of the field that it fills. */
enum flag_type {
    FLAG_TEXT,     /* const char *, NULL when absent */
    FLAG_SWITCH,   /* bool */
    FLAG_LIST,     /* struct flag_list; may be repeated */
    FLAG_NUMBER,   /* unsigned */
    FLAG_DURATION, /* usec */
};

/* A table has at most FLAGS_MAX rows, and ends with a zeroed one. */
struct flag {
    const char *name;  /* "--config", or "FILE" for a positional argument */
    const char *value; /* what the help calls a flag's value */
    enum flag_type type;
    size_t offset;        /* of the field in the command's options */
    const char *variable; /* of the environment, read when the flag is absent */
    const char *fallback; /* read when that is absent too */
    bool required;
    const char *help;
};

enum {
    FLAGS_MAX = 32
};

static inline bool flag_is_positional(const struct flag *flag)
{
    return flag->name[0] != '-';
}

/* Takes "--flag value" and "--flag=value", mixed in any order with positional arguments; "--" ends
 * the flags. `options` starts zeroed and borrows from `arguments`, which ends with NULL. Call
 * flags_free() whatever the result. */
bool flags_parse(void *options, const struct flag *flags, char *const *arguments,
                 struct error *err) MUST_CHECK;

void flags_free(void *options, const struct flag *flags);
