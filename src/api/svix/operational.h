/* operational.h: Svix's operational webhooks, which are hookd's alerts in Svix's shape.
 *
 * Their endpoints belong to the tenant of the alerts, and the actions of endpoints.h and secrets.h
 * serve them. sql/code/74_operational_webhooks.sql makes their bodies. */
#pragma once

#include "api/svix/exchange.h"

bool svix_is_operational_route(const struct svix_exchange *x);

/* Makes such a route name the tenant of the alerts as its application. */
void svix_imply_application(struct svix_exchange *x);

/* Whether the request's path names the tenant of the alerts. */
bool svix_is_operational(const struct svix_exchange *x);

/* Turns the body's `eventTypes` into the types of hookd's alerts. */
bool svix_check_operational(struct svix_exchange *x, struct error *err) MUST_CHECK;

/* Adds what makes a new endpoint send alerts in Svix's shape. */
void svix_add_operational_shape(json_t *arguments);

/* For a view's `add`. An endpoint of the alerts shows its types under Svix's names. */
void svix_add_event_types(struct buf *out, struct span given, struct span row);
