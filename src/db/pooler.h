/* pooler.h: telling a transaction pooler from a session of one's own. It blocks. */
#pragma once

#include "db/blocking.h"

/* Refuses a transaction pooler, by seeing whether two connections share one session. */
bool db_check_own_session(PGconn *connection, const char *url, struct error *err) MUST_CHECK;
