/* call.h: one transaction: queries from sql/, and the arguments they share.
 *
 * Arguments are bound by name, and one that is never bound is NULL. Names must outlive the call. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/id.h"
#include "db/sql.h"
#include "db/wire.h"

enum {
    DB_MAX_QUERIES = 8,
    DB_MAX_ARGUMENTS = 96
};

struct db_argument {
    const char *name;
    struct buf value;
    bool binary;
    enum db_type element_type; /* of an array */
    uint32_t element_count;
};

struct db_call {
    /* Each query sees the arguments bound since it was added, before any bound earlier. */
    struct db_step {
        const struct sql_query *query;
        size_t first_argument;
    } steps[DB_MAX_QUERIES];
    size_t step_count;
    struct db_argument *arguments[DB_MAX_ARGUMENTS];
    size_t argument_count;
    size_t epilogue_sets;
    char *tenant; /* whose turn it takes in a pool; NULL for hookd's own work */
};

/* `query` may be NULL, to add the first later. */
struct db_call *db_call_new(const struct sql_query *query);
void db_call_free(struct db_call *call);

void db_call_set_tenant(struct db_call *call, const char *tenant); /* copies the name */

/* Appends a query, and returns the number of its first result set. */
size_t db_call_add(struct db_call *call, const struct sql_query *query);

/* Appends the last query of a call for a pool. Its result sets are left out of the result. */
void db_call_add_epilogue(struct db_call *call, const struct sql_query *query);

/* What the server is to get for a parameter of the query at `step`; NULL for SQL's NULL. */
const struct db_argument *db_call_argument(const struct db_call *call, size_t step,
                                           const char *name);

/* Scalars go as text, so the query's cast decides their type. NULL text binds nothing. */
void db_bind_text(struct db_call *call, const char *name, const char *text);
void db_bind_int(struct db_call *call, const char *name, int64_t value);
void db_bind_bool(struct db_call *call, const char *name, bool value);
void db_bind_duration(struct db_call *call, const char *name, usec value);

/* Binds the members of `object` that the latest query names. An array of strings becomes an SQL
 * array, and an object becomes JSON text. */
void db_bind_members(struct db_call *call, const json_t *object);

/* Binds an empty array for db_add_*() to fill. The query must cast it to exactly this type. */
struct db_argument *db_bind_array(struct db_call *call, const char *name, enum db_type type);

void db_add_bytes(struct db_argument *array, struct span bytes); /* absent adds NULL */
void db_add_text(struct db_argument *array, const char *text);   /* NULL adds NULL */
void db_add_uuid(struct db_argument *array, const struct uuid *uuid);

/* For booleans, integers, places, times and durations. NEVER adds NULL. */
void db_add_number(struct db_argument *array, int64_t value);
void db_add_nonzero(struct db_argument *array, int64_t value); /* 0 adds NULL too */
