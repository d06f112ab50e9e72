/* portal.h: what a portal link may not do to the endpoints that it manages. */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct call;

/* Refuses a portal's request that would change the guarantee or raise a limit. `stored` is the
 * endpoint's row, or NULL for a new one. Any other caller passes. */
bool portal_check_endpoint(const struct call *call, const json_t *stored,
                           struct error *err) MUST_CHECK;

/* Refuses a portal's `changes` that would send masked values to a host that does not get them now,
 * since that would be a way to read them. */
bool portal_check_hosts(const struct call *call, const json_t *stored, const json_t *changes,
                        struct error *err) MUST_CHECK;
