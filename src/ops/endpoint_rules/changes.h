/* changes.h: from what a request says about an endpoint to the columns to store.
 *
 * It applies each row's default, access and secrecy, and the rules that span fields or need the
 * settings, which are the other files here. ops/endpoints.c calls it for each endpoint that is made
 * or changed. */
#pragma once

#include <jansson.h>

#include "config/config.h"

/* `given` holds the checked fields. `stored` is the endpoint's row, or NULL for a new one. */
json_t *endpoint_changes_of(const struct config *config, const json_t *given, const json_t *stored,
                            struct error *err);
