/* headers.h: the rules for an endpoint's own headers. */
#pragma once

#include "ops/endpoint_rules/edit.h"

bool edit_change_headers(const struct endpoint_edit *edit) MUST_CHECK;

/* Stores a digest of the Idempotency-Key header, once the headers are sealed. A replay's verdict
 * needs to know whether that header has changed, but not what it is. */
bool edit_digest_key_header(const struct endpoint_edit *edit) MUST_CHECK;
