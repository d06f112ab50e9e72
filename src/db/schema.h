/* schema.h: making a database fit to use. These block. ERROR_UNAVAILABLE is worth another try. */
#pragma once

#include "db/blocking.h"

/* Applies pending migrations, or with `apply` false refuses a database that needs some. */
bool db_migrate(PGconn *connection, bool apply, struct error *err) MUST_CHECK;

/* Refuses a transaction pooler, by seeing whether two connections share one session. */
bool db_check_own_session(PGconn *connection, const char *url, struct error *err) MUST_CHECK;
