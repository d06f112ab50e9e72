#include "db/pooler.h"

#include "base/random.h"
#include "db/dialogue.h"
#include "sql/embedded.h"

enum {
    MARK_READS = 3
};

static bool run_with_nonce(struct db_dialogue *dialogue, const struct sql_query *query,
                           int64_t nonce)
{
    struct db_call *call = db_call_new(query);

    db_bind_int(call, "nonce", nonce);
    return db_dialogue_call(dialogue, call);
}

/* Whether a connection sees the mark. */
static bool look_for_mark(bool *seen, struct db_dialogue *dialogue, int64_t nonce)
{
    if (!run_with_nonce(dialogue, &sql_session_read_mark, nonce))
        return false;
    *seen = db_read_bool(&dialogue->row);
    return true;
}

/* The open transaction pins a pooled session. Either that is the marked one, or the pool has two,
 * and in whatever order it deals them out `first` soon gets the other. */
static bool detect_pooler(bool *pooled, struct db_dialogue *first, struct db_dialogue *second)
{
    int64_t nonce = (int64_t)random_u64();
    bool kept = true;

    if (!run_with_nonce(first, &sql_session_mark, nonce))
        return false;
    if (!db_dialogue_ask(second, &sql_session_begin)) {
        *pooled = strstr(second->err->detail, "pooling mode") != NULL; /* PgBouncer's words */
        return *pooled;
    }
    if (!look_for_mark(pooled, second, nonce) || !db_dialogue_ask(second, &sql_session_commit))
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
    struct db_dialogue first = {.connection = connection, .err = err};
    struct db_dialogue second = {.connection = db_connect(url, "start-up", err), .err = err};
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
