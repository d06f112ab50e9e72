/* status.h: whether the daemon is alive, and whether it can work. */
#pragma once

#include "api/route.h"

route_handler status_alive;
route_handler status_ready;
