/* cursor.h: a position in a list, as callers hold it. `list` is any text that names the list. */
#pragma once

#include "base/buf.h"

/* `position` is text, and not empty. */
void cursor_add(struct buf *out, const char *list, struct span position);

/* Appends the position. False for a cursor that is damaged, or from another list. */
bool cursor_read(struct buf *position, const char *list, struct span cursor) MUST_CHECK;
