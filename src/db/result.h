/* result.h: what a call came to, and reading its rows. */
#pragma once

#include <libpq-fe.h>

#include "base/error.h"
#include "base/id.h"
#include "db/wire.h"

enum {
    DB_MAX_SETS = 16
};

enum db_status {
    DB_COMMITTED,
    DB_REJECTED, /* rolled back; `sqlstate` says why */
    DB_UNSENT,   /* no connection could be had */
    DB_UNKNOWN,  /* the connection was lost or timed out: it may have committed */
};

struct db_result {
    enum db_status status;
    char sqlstate[6];
    bool stale_plan; /* a migration changed what a prepared statement returns */
    /* Unless committed. ERROR_UNAVAILABLE means that the same call may work later. A refusal from
     * hookd.refuse() keeps its own kind, code and field. All else is ERROR_INTERNAL. */
    struct error error;
    PGresult *sets[DB_MAX_SETS]; /* one for each statement */
    size_t set_count;
};

/* Takes one statement's result. The first failure is the one reported. */
void db_result_take(struct db_result *result, PGresult *set);
void db_result_fail(struct db_result *result, enum db_status status, const char *why);
void db_result_clear(struct db_result *result);

/* libpq's message on one line, for an error or a log. */
void db_describe_failure(struct error *err, enum error_kind kind, const char *message);

static inline bool db_committed(const struct db_result *result)
{
    return result->status == DB_COMMITTED;
}

bool db_disk_was_full(const struct db_result *result);

/* Whether the call gave up waiting for a lock. */
bool db_met_lock(const struct db_result *result);

/* How many calls of this process have failed for a full disk. Any thread may ask. */
unsigned db_full_disk_failures(void);

/* A cursor. After db_next(), each db_read_*() takes the next column. */
struct db_rows {
    const PGresult *set;
    int row;
    int column;
    int left_out; /* rows at the end of the set that the cursor does not reach */
};

struct db_rows db_rows_of(const struct db_result *result, size_t set);
struct db_rows db_last_rows(const struct db_result *result);
size_t db_row_count(const struct db_rows *rows);
bool db_next(struct db_rows *rows);

/* Gives a cursor over the next `count` rows alone, and moves `rows` past them. */
struct db_rows db_take_rows(struct db_rows *rows, size_t count);

/* Moves to the named column of this row; false if there is none. */
bool db_seek(struct db_rows *rows, const char *column);

/* Borrowed from the result. NULL reads as absent, NULL, zero, false or NEVER. */
struct span db_read_bytes(struct db_rows *rows);
const char *db_read_text(struct db_rows *rows);
int64_t db_read_int(struct db_rows *rows);
bool db_read_bool(struct db_rows *rows);
double db_read_real(struct db_rows *rows);
struct uuid db_read_uuid(struct db_rows *rows);
usec db_read_time(struct db_rows *rows);     /* NULL is NEVER */
usec db_read_duration(struct db_rows *rows); /* NULL is 0 */

/* The named column of this row, which must exist. */
struct span db_named_bytes(struct db_rows *rows, const char *column);
const char *db_named_text(struct db_rows *rows, const char *column);

/* From one value's bytes. */
int64_t db_decode_int(struct span value);
usec db_decode_duration(struct span value);
double db_decode_real(struct span value);
