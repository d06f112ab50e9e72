/* sql.h: the shapes in which the build embeds sql/. See sql/embed.cmake. */
#pragma once

struct sql_statement {
    const char *name;
    const char *text;
    const char *const *parameters; /* the names of $1, $2, ...; ends with NULL */
};

struct sql_query {
    const char *name;
    unsigned count;
    const struct sql_statement *statements;
};

struct sql_migration {
    int version;
    const char *name;
    const char *text;
};
