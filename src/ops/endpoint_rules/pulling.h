/* pulling.h: the rule that an endpoint either has a URL or is pulled from. */
#pragma once

#include "ops/endpoint_rules/edit.h"

/* Refuses a pull endpoint the fields that only a request to a URL can use, and any other endpoint
 * the lack of a URL. Takes a pull endpoint's empty URLs out of the changes. */
bool edit_check_pulling(const struct endpoint_edit *edit) MUST_CHECK;
