/* schema.h: bringing the schema up to date. It blocks. */
#pragma once

#include "db/blocking.h"

/* Applies pending migrations, or with `apply` false refuses a database that needs some. */
bool db_migrate(PGconn *connection, bool apply, struct error *err) MUST_CHECK;
