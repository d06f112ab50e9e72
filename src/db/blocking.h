/* blocking.h: libpq calls that wait. For commands and helper threads, never for the loop. */
#pragma once

#include "db/call.h"
#include "db/result.h"

/* Connects to whichever of the URL's hosts takes writes. A refusal that waiting will not mend (a
 * wrong password, no such database) is ERROR_INVALID; all else is ERROR_UNAVAILABLE. */
PGconn *db_connect(const char *url, const char *purpose, struct error *err);

/* Runs the call's statements one by one, and frees it. Unlike on a pool, they share a transaction
 * only if the caller began one. `result` must be zeroed or an earlier result. */
bool db_run_blocking(struct db_result *result, PGconn *connection, struct db_call *call);

/* The same for a text of several statements. */
bool db_run_script(struct db_result *result, PGconn *connection, const char *script);

/* Queues one statement of the query at `step`, asking for binary results. */
bool db_send_statement(PGconn *connection, const struct db_call *call, size_t step,
                       const struct sql_statement *statement, bool prepared);
