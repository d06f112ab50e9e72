#include "db/result.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buf.h"

static atomic_uint full_disk_failures;

unsigned db_full_disk_failures(void)
{
    return full_disk_failures;
}

bool db_disk_was_full(const struct db_result *result)
{
    return strcmp(result->sqlstate, "53100") == 0;
}

bool db_met_lock(const struct db_result *result)
{
    return strcmp(result->sqlstate, "55P03") == 0;
}

void db_describe_failure(struct error *err, enum error_kind kind, const char *message)
{
    struct buf line = {0};

    for (struct span rest = span_trim(span_of(message)); rest.size > 0;
         rest = span_after(rest, 1)) {
        if (!span_is_space(rest.data[0]))
            buf_add_char(&line, rest.data[0]);
        else if (!span_is_space(rest.data[1]))
            buf_add_char(&line, ' ');
    }
    error_set(err, kind, "%s", buf_text(&line));
    buf_free(&line);
}

/* Connection, rollback, resource, lock, shutdown and system errors, and a read-only server. */
static bool is_passing(const char *sqlstate)
{
    static const char *const prefixes[] = {"08", "40", "53", "55P03", "57", "58", "25006", "25P03"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (span_starts_with(span_of(sqlstate), prefixes[i]))
            return true;
    }
    return false;
}

static const char *field_of(const PGresult *set, int field)
{
    const char *text = PQresultErrorField(set, field);

    return text ? text : "";
}

static void read_refusal(struct error *err, const PGresult *set, const char *status)
{
    const char *item = field_of(set, PG_DIAG_DATATYPE_NAME);

    error_set_code(err, (enum error_kind)strtol(status, NULL, 10),
                   field_of(set, PG_DIAG_CONSTRAINT_NAME), "%s",
                   field_of(set, PG_DIAG_MESSAGE_PRIMARY));
    snprintf(err->field, sizeof err->field, "%s", field_of(set, PG_DIAG_COLUMN_NAME));
    if (*item)
        err->index = strtol(item, NULL, 10);
}

static void read_failure(struct db_result *result, const PGresult *set)
{
    const char *sqlstate = field_of(set, PG_DIAG_SQLSTATE);

    /* No SQLSTATE: libpq made this up for a lost connection. FATAL: the session is ending. */
    if (!*sqlstate || strcmp(field_of(set, PG_DIAG_SEVERITY_NONLOCALIZED), "ERROR") != 0) {
        db_result_fail(result, DB_UNKNOWN, PQresultErrorMessage(set));
        return;
    }
    result->status = DB_REJECTED;
    snprintf(result->sqlstate, sizeof result->sqlstate, "%s", sqlstate);
    if (db_disk_was_full(result))
        full_disk_failures++;
    if (span_starts_with(span_of(sqlstate), "HK")) {
        read_refusal(&result->error, set, sqlstate + 2);
        return;
    }
    result->stale_plan =
        strcmp(field_of(set, PG_DIAG_SOURCE_FUNCTION), "RevalidateCachedQuery") == 0;
    /* The detail may quote a row, so it is used only where it lists what keeps an object from being
     * dropped. */
    int words = strcmp(sqlstate, "2BP01") == 0 ? PG_DIAG_MESSAGE_DETAIL : PG_DIAG_MESSAGE_PRIMARY;
    error_set(&result->error,
              is_passing(sqlstate) || result->stale_plan ? ERROR_UNAVAILABLE : ERROR_INTERNAL,
              "the database said: %s (%s)", field_of(set, words), sqlstate);
}

void db_result_take(struct db_result *result, PGresult *set)
{
    ExecStatusType status = PQresultStatus(set);
    /* A migration that is only a comment is an empty query. */
    bool ran =
        status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK || status == PGRES_EMPTY_QUERY;

    if (db_committed(result) && ran) {
        assert(result->set_count < DB_MAX_SETS);
        result->sets[result->set_count++] = set;
        return;
    }
    if (db_committed(result))
        read_failure(result, set);
    PQclear(set);
}

void db_result_fail(struct db_result *result, enum db_status status, const char *why)
{
    if (!db_committed(result))
        return;
    result->status = status;
    db_describe_failure(&result->error, ERROR_UNAVAILABLE, why);
    error_wrap(&result->error, "the database is unavailable");
}

void db_result_clear(struct db_result *result)
{
    for (size_t i = 0; i < result->set_count; i++)
        PQclear(result->sets[i]);
    *result = (struct db_result){0};
}

struct db_rows db_rows_of(const struct db_result *result, size_t set)
{
    assert(set < result->set_count);
    return (struct db_rows){.set = result->sets[set], .row = -1};
}

struct db_rows db_last_rows(const struct db_result *result)
{
    return db_rows_of(result, result->set_count - 1);
}

size_t db_row_count(const struct db_rows *rows)
{
    return (size_t)PQntuples(rows->set);
}

bool db_next(struct db_rows *rows)
{
    rows->column = 0;
    return ++rows->row < PQntuples(rows->set) - rows->left_out;
}

struct db_rows db_take_rows(struct db_rows *rows, size_t count)
{
    struct db_rows taken = *rows;

    rows->row += (int)count;
    taken.left_out = PQntuples(rows->set) - rows->row - 1;
    return taken;
}

bool db_seek(struct db_rows *rows, const char *column)
{
    rows->column = PQfnumber(rows->set, column);
    return rows->column >= 0;
}

struct span db_read_bytes(struct db_rows *rows)
{
    int column = rows->column++;

    assert(column >= 0 && column < PQnfields(rows->set));
    if (PQgetisnull(rows->set, rows->row, column))
        return span_of(NULL);
    return (struct span){PQgetvalue(rows->set, rows->row, column),
                         (size_t)PQgetlength(rows->set, rows->row, column)};
}

const char *db_read_text(struct db_rows *rows)
{
    return db_read_bytes(rows).data; /* libpq ends every value with a NUL */
}

struct span db_named_bytes(struct db_rows *rows, const char *column)
{
    db_seek(rows, column);
    return db_read_bytes(rows);
}

const char *db_named_text(struct db_rows *rows, const char *column)
{
    return db_named_bytes(rows, column).data;
}

int64_t db_decode_int(struct span value)
{
    uint64_t bits = value.size > 0 && (value.data[0] & 0x80) ? UINT64_MAX : 0;

    for (size_t i = 0; i < value.size; i++)
        bits = bits << 8 | (unsigned char)value.data[i];
    return (int64_t)bits;
}

usec db_decode_duration(struct span value)
{
    if (!value.data)
        return 0;

    int64_t days = db_decode_int((struct span){value.data + 8, 4});
    int64_t months = db_decode_int((struct span){value.data + 12, 4});
    return db_decode_int((struct span){value.data, 8}) + (days + 30 * months) * DAY;
}

double db_decode_real(struct span value)
{
    int64_t bits = db_decode_int(value);
    double real;

    memcpy(&real, &bits, sizeof real);
    return real;
}

int64_t db_read_int(struct db_rows *rows)
{
    return db_decode_int(db_read_bytes(rows));
}

bool db_read_bool(struct db_rows *rows)
{
    return db_read_int(rows) != 0;
}

double db_read_real(struct db_rows *rows)
{
    return db_decode_real(db_read_bytes(rows));
}

struct uuid db_read_uuid(struct db_rows *rows)
{
    struct span value = db_read_bytes(rows);
    struct uuid uuid = {0};

    if (value.data)
        memcpy(uuid.bytes, value.data, sizeof uuid.bytes);
    return uuid;
}

usec db_read_time(struct db_rows *rows)
{
    struct span value = db_read_bytes(rows);

    return value.data ? db_decode_int(value) + DB_EPOCH : NEVER;
}

usec db_read_duration(struct db_rows *rows)
{
    return db_decode_duration(db_read_bytes(rows));
}
