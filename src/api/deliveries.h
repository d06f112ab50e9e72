/* deliveries.h: deliveries, their attempts and dead letters. */
#pragma once

#include "api/route.h"

extern const struct field delivery_filters[];
extern const struct field dead_letter_filters[];
extern const struct field attempt_filters[];
extern const struct field resend_fields[];
extern const struct field resolve_fields[];

route_handler deliveries_list_dead;
