/* drills.h: starting duplicate drills, and reading what came of them. */
#pragma once

#include "api/route.h"

extern const struct field drill_fields[];

route_handler drills_create;
route_handler drills_get;
