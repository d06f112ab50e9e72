/* audit.h: the trail of who changed what. */
#pragma once

#include "api/route.h"
#include "db/call.h"

extern const struct field audit_filters[];

/* Ends the transaction with its entry, unless the route only reads. call_prepare() does this for
 * every route, so none has to ask for it. */
void audit_add_entry(struct db_call *transaction, const struct call *call);
