/* endpoints.h: where a tenant's events go. */
#pragma once

#include "api/route.h"

extern const struct field endpoint_create_fields[];
extern const struct field endpoint_update_fields[];
extern const struct field endpoint_filters[];
extern const struct field endpoint_rotate_fields[];
extern const struct field endpoint_test_fields[];

/* retry_schedule, retry_window and guarantee, which an event type may set too. */
extern const struct field endpoint_retry_fields[];

route_handler endpoints_create;
route_handler endpoints_update;
route_handler endpoints_get_secret;
route_handler endpoints_rotate_secret;
route_handler endpoints_test;

/* An exact type, "prefix.*" or "*". */
bool endpoints_check_type_pattern(struct span pattern, struct error *err);
