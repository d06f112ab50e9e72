/* edit.h: a change to one endpoint, as the rules in this folder see it. */
#pragma once

#include <jansson.h>

#include "config/config.h"

/* The rules put secrets into `changes` as they are. changes.c seals them after the last rule. */
struct endpoint_edit {
    const struct config *config;
    const json_t *stored; /* NULL for a new endpoint */
    json_t *changes;
    struct error *err;
};

/* The column as it will be; NULL for none. */
json_t *edit_outcome(const struct endpoint_edit *edit, const char *column);
const char *edit_outcome_text(const struct endpoint_edit *edit, const char *column);

/* The caller frees the text as a secret. */
char *edit_unseal(const struct endpoint_edit *edit, const json_t *sealed);
