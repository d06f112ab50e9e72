/* json.h: a row as a JSON object, each column shown according to its SQL type. */
#pragma once

#include "base/buf.h"
#include "db/result.h"

/* Appends the current row. Adjacent columns named "a.b" and "a.c" nest under "a"; those whose names
 * start with an underscore are left out. */
void db_row_to_json(struct buf *out, const struct db_rows *rows);

/* The same without the closing brace, for the caller to add members. */
void db_row_to_open_json(struct buf *out, const struct db_rows *rows);
