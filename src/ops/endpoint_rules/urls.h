/* urls.h: the rules for the URLs that an endpoint's requests go to, and for their credentials. */
#pragma once

#include "ops/endpoint_rules/edit.h"

/* Puts each URL in its normal form, with its credentials in a column of their own. */
bool edit_change_urls(const struct endpoint_edit *edit) MUST_CHECK;

/* Comes after the URLs and the headers, whose credentials a token excludes. */
bool edit_change_oauth2(const struct endpoint_edit *edit) MUST_CHECK;
