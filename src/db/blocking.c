#include "db/blocking.h"

#include <assert.h>

#include "base/log.h"
#include "base/mem.h"

/* libpq gives no SQLSTATE for a failed connection. A server that speaks another language is retried
 * instead, with its words in the log. */
static bool is_hopeless(const char *message)
{
    static const char *const signs[] = {"authentication failed", "no password supplied",
                                        "no pg_hba.conf entry", "\" does not exist",
                                        "is not permitted to log in"};

    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strstr(message, signs[i]))
            return true;
    }
    return false;
}

static void log_notice(void *arg UNUSED, const PGresult *notice)
{
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);

    log_debug("the database notes: %s", message ? message : "");
}

PGconn *db_connect(const char *url, const char *purpose, struct error *err)
{
    char *name = mem_printf("hookd %s", purpose);
    /* The URL overrides what stands before it, but not what follows. */
    const char *const keys[] = {"fallback_application_name", "target_session_attrs",
                                "connect_timeout",           "keepalives_idle",
                                "tcp_user_timeout",          "dbname",
                                "client_encoding",           NULL};
    const char *const values[] = {name, "read-write", "3", "30", "15000", url, "UTF8", NULL};
    PGconn *connection = mem_check(PQconnectdbParams(keys, values, true));

    free(name);
    if (PQstatus(connection) == CONNECTION_OK) {
        PQsetNoticeReceiver(connection, log_notice, NULL);
        return connection;
    }

    const char *message = PQerrorMessage(connection);
    db_describe_failure(err, is_hopeless(message) ? ERROR_INVALID : ERROR_UNAVAILABLE, message);
    PQfinish(connection);
    return NULL;
}

bool db_send_statement(PGconn *connection, const struct db_call *call, size_t step,
                       const struct sql_statement *statement, bool prepared)
{
    const char *values[DB_MAX_ARGUMENTS] = {0};
    int sizes[DB_MAX_ARGUMENTS] = {0};
    int binary[DB_MAX_ARGUMENTS] = {0};
    int count = 0;

    for (; statement->parameters[count]; count++) {
        const struct db_argument *argument =
            db_call_argument(call, step, statement->parameters[count]);

        assert(count < DB_MAX_ARGUMENTS);
        if (argument) {
            values[count] = buf_text(&argument->value);
            sizes[count] = (int)argument->value.size;
            binary[count] = argument->binary;
        }
    }
    if (prepared)
        return PQsendQueryPrepared(connection, statement->name, count, values, sizes, binary, 1);
    return PQsendQueryParams(connection, statement->text, count, NULL, values, sizes, binary, 1);
}

static void run_statement(struct db_result *result, PGconn *connection, const struct db_call *call,
                          size_t step, const struct sql_statement *statement)
{
    if (!db_send_statement(connection, call, step, statement, false))
        db_result_fail(result, DB_UNKNOWN, PQerrorMessage(connection));
    for (PGresult *set; (set = PQgetResult(connection));)
        db_result_take(result, set);
}

bool db_run_blocking(struct db_result *result, PGconn *connection, struct db_call *call)
{
    db_result_clear(result);
    for (size_t step = 0; step < call->step_count; step++) {
        const struct sql_query *query = call->steps[step].query;

        for (unsigned i = 0; i < query->count && db_committed(result); i++)
            run_statement(result, connection, call, step, &query->statements[i]);
    }
    db_call_free(call);
    return db_committed(result);
}

bool db_run_script(struct db_result *result, PGconn *connection, const char *script)
{
    PGresult *set = PQexec(connection, script);

    db_result_clear(result);
    if (set)
        db_result_take(result, set);
    else
        db_result_fail(result, DB_UNKNOWN, PQerrorMessage(connection));
    return db_committed(result);
}
