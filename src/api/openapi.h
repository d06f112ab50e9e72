/* openapi.h: the OpenAPI document.
 *
 * Paths, parameters, bodies, limits, refusals and roles come from the route table. The files in
 * openapi/ add the words and the shapes of answers. They are merged into one document, of which two
 * members are not OpenAPI, and are used up: "routes" and "parameters" (see operation.h).
 *
 * Their schemas have two shorthands. All "properties" are required, and the others go in
 * "optional". "extends" names an earlier schema whose properties and example come first. */
#pragma once

#include "api/route.h"

route_handler openapi_serve;

/* The text of a JSON array of the files. The build writes it. */
extern const char openapi_sources[];
