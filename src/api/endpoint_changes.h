/* endpoint_changes.h: from what a request says about an endpoint to the columns to store.
 *
 * Here are the rules that span fields or need the settings, and the sealing of secrets. */
#pragma once

#include <jansson.h>

#include "config/config.h"

/* What a header's value or a URL's credentials read back as. */
#define ENDPOINT_MASK "********"

/* `given` holds the checked fields. `stored` is the endpoint's row, or NULL for a new one. */
json_t *endpoint_changes_of(const struct config *config, const json_t *given, const json_t *stored,
                            struct error *err);
