/* errors.h: an error in Svix's form. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Appends the body, and gives the status. A field is named as Svix names it. It is taken to be in
 * the request's body, unless it starts with "query." or "path.". */
unsigned svix_write_error(struct buf *body, const struct error *err);

/* Moves the error's field, if it has one, to "query" or "path", or into a member of the body.
 * Returns false. */
bool svix_place_error(struct error *err, const char *place);
