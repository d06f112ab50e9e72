/* replays.h: bulk replays, and purges, which are the same job with another action. */
#pragma once

#include "api/route.h"

extern const struct field replay_fields[];
extern const struct field purge_fields[];
extern const struct field replay_filters[];

route_handler replays_create;
route_handler replays_list;
route_handler purges_create;
route_handler purges_list;
