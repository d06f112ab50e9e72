/* parsed.h: reading and writing JSON that jansson has parsed. scan.h is for JSON that stays text.
 */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* NULL for a member that is missing or null. `object` may be NULL. */
json_t *parsed_member(const json_t *object, const char *name);

/* NULL unless the member is a string. */
const char *parsed_text(const json_t *object, const char *name);

/* Appends any value, with no white space. */
void parsed_write(struct buf *out, const json_t *value);
