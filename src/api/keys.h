/* keys.h: API keys and portal links. */
#pragma once

#include "api/route.h"

extern const struct field key_fields[];
extern const struct field key_filters[];
extern const struct field portal_fields[];

/* Sets "key" to a new key, and "hash", which alone reaches the database, to its hash. */
void keys_make(json_t *args);

/* Makes a key or a portal token, whichever the route's `sql` stores. */
route_handler keys_create;

route_handler keys_whoami;

/* Runs the route's `sql`, which deletes keys, and answers 204. */
route_handler keys_revoke;
