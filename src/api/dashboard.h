/* dashboard.h: serving the dashboard's files. */
#pragma once

#include "api/route.h"

route_handler dashboard_serve;
