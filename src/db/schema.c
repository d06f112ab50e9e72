#include "db/schema.h"

#include <unistd.h>

#include "base/log.h"
#include "base/random.h"
#include "sql/embedded.h"

enum {
    OLDEST_SERVER = 140000,
    MARK_READS = 3,
    MOST_TRIES = 60, /* of a migration that is kept from a lock, a second apart */
};

/* A connection with its latest result, so that a run of steps needs one clean-up. */
struct session {
    PGconn *connection;
    struct db_result result;
    struct db_rows row; /* the first of the latest statement */
    struct error *err;
};

static bool run_call(struct session *session, struct db_call *call)
{
    if (!db_run_blocking(&session->result, session->connection, call)) {
        *session->err = session->result.error;
        return false;
    }
    session->row = db_last_rows(&session->result);
    db_next(&session->row);
    return true;
}

static bool run(struct session *session, const struct sql_query *query)
{
    return run_call(session, db_call_new(query));
}

static int latest_version(void)
{
    const struct sql_migration *migration = sql_migrations;

    while (migration[1].version > 0)
        migration++;
    return migration->version;
}

static bool read_version(int *version, struct session *session)
{
    if (!run(session, &sql_migrations_version))
        return false;
    *version = (int)db_read_int(&session->row);
    if (*version <= latest_version())
        return true;
    return error_set(session->err, ERROR_INVALID,
                     "the database schema is version %d, newer than this hookd, which knows up to "
                     "version %d: upgrade hookd",
                     *version, latest_version());
}

static bool inspect(int *version, struct session *session)
{
    if (!run(session, &sql_migrations_inspect_server))
        return false;

    int64_t server = db_read_int(&session->row);
    const char *encoding = db_read_text(&session->row);
    if (server < OLDEST_SERVER)
        return error_set(session->err, ERROR_INVALID, "hookd needs PostgreSQL 14 or later");
    if (strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0) {
        return error_set(session->err, ERROR_INVALID,
                         "the database's encoding is %s, and hookd needs UTF8", encoding);
    }
    *version = 0;
    return !db_read_bool(&session->row) || read_version(version, session);
}

static bool apply_one(struct session *session, const struct sql_migration *migration)
{
    if (!db_run_script(&session->result, session->connection, migration->text)) {
        *session->err = session->result.error;
        return error_wrap(session->err, "migration %s failed", migration->name);
    }

    struct db_call *call = db_call_new(&sql_migrations_record);
    db_bind_int(call, "version", migration->version);
    db_bind_text(call, "name", migration->name);
    return run_call(session, call);
}

/* All in one transaction, so that the schema is always one that some release made. */
static bool apply_pending(struct session *session)
{
    int version;

    if (!run(session, &sql_session_begin) || !run(session, &sql_migrations_lock) ||
        !read_version(&version, session) || !run(session, &sql_migrations_give_way))
        return false;
    for (const struct sql_migration *next = sql_migrations; next->version > 0; next++) {
        if (next->version > version && !apply_one(session, next))
            return false;
    }
    if (!run(session, &sql_session_commit))
        return false;
    if (version < latest_version())
        log_info("migrated the schema from version %d to %d", version, latest_version());
    return true;
}

/* By lock_timeout, or as the victim of a deadlock. */
static bool gave_way(const struct session *session)
{
    return strcmp(session->result.sqlstate, "55P03") == 0 ||
           strcmp(session->result.sqlstate, "40P01") == 0;
}

static bool apply_patiently(struct session *session)
{
    for (int tries = 1; !apply_pending(session); tries++) {
        if (!gave_way(session))
            return false;
        if (tries == MOST_TRIES)
            return error_wrap(session->err, "a long transaction is in the way");
        if (tries == 1)
            log_warn("the migration gave way to another transaction, and will try again");
        if (!run(session, &sql_session_rollback))
            return false;
        sleep(1);
    }
    return true;
}

bool db_migrate(PGconn *connection, bool apply, struct error *err)
{
    struct session session = {.connection = connection, .err = err};
    int version = 0;
    bool ok = inspect(&version, &session);

    if (ok && version < latest_version()) {
        ok = apply
                 ? apply_patiently(&session)
                 : error_set(err, ERROR_INVALID,
                             "the database schema is version %d, this hookd needs version %d, and "
                             "auto_migrate is off: run `hookd migrate`",
                             version, latest_version());
    }
    db_result_clear(&session.result);
    return ok;
}

static bool run_with_nonce(struct session *session, const struct sql_query *query, int64_t nonce)
{
    struct db_call *call = db_call_new(query);

    db_bind_int(call, "nonce", nonce);
    return run_call(session, call);
}

/* Whether a connection sees the mark. */
static bool look_for_mark(bool *seen, struct session *session, int64_t nonce)
{
    if (!run_with_nonce(session, &sql_session_read_mark, nonce))
        return false;
    *seen = db_read_bool(&session->row);
    return true;
}

/* The open transaction pins a pooled session. Either that is the marked one, or the pool has two,
 * and in whatever order it deals them out `first` soon gets the other. */
static bool detect_pooler(bool *pooled, struct session *first, struct session *second)
{
    int64_t nonce = (int64_t)random_u64();
    bool kept = true;

    if (!run_with_nonce(first, &sql_session_mark, nonce))
        return false;
    if (!run(second, &sql_session_begin)) {
        *pooled = strstr(second->err->detail, "pooling mode") != NULL; /* PgBouncer's words */
        return *pooled;
    }
    if (!look_for_mark(pooled, second, nonce) || !run(second, &sql_session_commit))
        return false;
    for (int i = 0; i < MARK_READS && kept; i++) {
        if (!look_for_mark(&kept, first, nonce))
            return false;
    }
    *pooled |= !kept;
    return true;
}

bool db_check_own_session(PGconn *connection, const char *url, struct error *err)
{
    struct session first = {.connection = connection, .err = err};
    struct session second = {.connection = db_connect(url, "start-up", err), .err = err};
    bool pooled = false;
    bool ok = second.connection && detect_pooler(&pooled, &first, &second);

    if (ok && pooled) {
        ok = error_set(
            err, ERROR_INVALID,
            "database_url leads to a transaction pooler, and hookd needs a session of its "
            "own: connect directly, or through a pooler in session mode");
    }
    db_result_clear(&first.result);
    db_result_clear(&second.result);
    PQfinish(second.connection);
    return ok;
}
