/* signing.h: the rules for an endpoint's signature scheme, its format and its secret. */
#pragma once

#include "ops/endpoint_rules/edit.h"

/* Comes after the headers, since a scheme reserves some. */
bool edit_change_signing(const struct endpoint_edit *edit) MUST_CHECK;
