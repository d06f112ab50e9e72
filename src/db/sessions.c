#include "db/sessions.h"

#include <pthread.h>

#include "base/list.h"
#include "base/mem.h"
#include "base/random.h"
#include "sql/embedded.h"

enum {
    MOST_LOOKS = 10 /* in one check, while sessions that were told to end are still there */
};

#define LOOK_GAP (10 * MILLISECOND)
#define CHECK_DEADLINE (3 * SECOND)
#define CHECK_GAP (100 * MILLISECOND)

struct session {
    struct link link;
    struct db_quota quota;
    int64_t mark;             /* the key of an advisory lock that the session holds until it ends */
    const PGconn *connection; /* while it is open */
    bool closed;
    bool in_check; /* the check under way has asked about it */
};

static struct {
    pthread_mutex_t lock;
    struct list sessions;
} ledger = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* What a check came to. */
struct finding {
    usec began_at, ended_at;
    bool answered;
    struct db_server server; /* that answered */
    struct error error;      /* if none did */
};

/* The lock is held throughout a check, so that a server has one such connection at most. */
struct checker {
    pthread_mutex_t lock;
    struct finding latest;
};

static struct checker first_checker = {.lock = PTHREAD_MUTEX_INITIALIZER};
static struct checker archive_checker = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_same_quota(const struct db_quota *a, const struct db_quota *b)
{
    return a->owner == b->owner && a->in_archive == b->in_archive &&
           strcmp(a->purpose, b->purpose) == 0;
}

/* NULL if the quota has no place left. */
static struct session *take_place(struct db_quota quota)
{
    struct session *session = NULL;
    unsigned taken = 0;

    pthread_mutex_lock(&ledger.lock);
    LIST_EACH (other, &ledger.sessions, struct session, link)
        taken += is_same_quota(&other->quota, &quota);
    if (taken < quota.most) {
        session = NEW(struct session);
        *session = (struct session){.quota = quota, .mark = (int64_t)(random_u64() >> 2) + 1};
        list_append(&ledger.sessions, &session->link);
    }
    pthread_mutex_unlock(&ledger.lock);
    return session;
}

/* The caller holds the ledger's lock. */
static void forget(struct session *session)
{
    list_remove(&session->link);
    free(session);
}

/* The caller holds the ledger's lock. */
static struct session *find(const PGconn *connection)
{
    LIST_EACH (session, &ledger.sessions, struct session, link) {
        if (session->connection == connection)
            return session;
    }
    return NULL;
}

static struct db_call *ask_about_closed(bool in_archive)
{
    struct db_call *call = db_call_new(&sql_session_end_closed);
    struct db_argument *marks = db_bind_array(call, "marks", DB_INT64);

    pthread_mutex_lock(&ledger.lock);
    LIST_EACH (session, &ledger.sessions, struct session, link) {
        if (session->quota.in_archive != in_archive)
            continue;
        session->in_check = session->closed;
        if (session->closed)
            db_add_number(marks, session->mark);
    }
    pthread_mutex_unlock(&ledger.lock);
    return call;
}

/* `remaining` are the sessions that the server still has. Says whether any of them is ending. */
static bool forget_ended(struct db_rows remaining, bool in_archive)
{
    bool any_ending = false;

    pthread_mutex_lock(&ledger.lock);
    while (db_next(&remaining)) {
        int64_t mark = db_read_int(&remaining);

        any_ending |= db_read_bool(&remaining);
        LIST_EACH (session, &ledger.sessions, struct session, link)
            session->in_check &= session->mark != mark;
    }
    LIST_EACH (session, &ledger.sessions, struct session, link) {
        if (session->in_check && session->quota.in_archive == in_archive)
            forget(session);
    }
    pthread_mutex_unlock(&ledger.lock);
    return any_ending;
}

static struct finding check(const char *url, bool in_archive)
{
    struct finding finding = {.began_at = clock_monotonic()};
    struct db_result result = {0};
    PGconn *connection = db_connect(url, "check", &finding.error);

    if (connection) {
        for (int look = 0; look < MOST_LOOKS; look++) {
            finding.answered =
                db_run_within(&result, connection, ask_about_closed(in_archive), CHECK_DEADLINE);
            if (!finding.answered || !forget_ended(db_last_rows(&result), in_archive))
                break;
            clock_sleep(LOOK_GAP);
        }
        finding.error = result.error;
        finding.server = db_server_of(connection);
    }
    db_result_clear(&result);
    PQfinish(connection);
    finding.ended_at = clock_monotonic();
    return finding;
}

/* Callers that arrive during a check share it, since each would otherwise wait its turn to find
 * that the server is silent. A check that answered is followed by a pause, to spare the server. */
static struct finding check_or_share(const char *url, bool in_archive)
{
    struct checker *checker = in_archive ? &archive_checker : &first_checker;
    usec asked_at = clock_monotonic();

    pthread_mutex_lock(&checker->lock);
    if (checker->latest.ended_at < asked_at) {
        if (checker->latest.answered)
            clock_sleep(checker->latest.ended_at + CHECK_GAP - clock_monotonic());
        checker->latest = check(url, in_archive);
    }

    struct finding finding = checker->latest;
    pthread_mutex_unlock(&checker->lock);
    return finding;
}

static PGconn *connect_in_place(struct session *session, const char *url,
                                const struct db_server *server, struct error *err)
{
    PGconn *connection = db_connect_to(url, server, session->quota.purpose, err);

    pthread_mutex_lock(&ledger.lock);
    session->connection = connection;
    if (!connection)
        forget(session);
    pthread_mutex_unlock(&ledger.lock);
    return connection;
}

PGconn *db_session_open(const char *url, struct db_quota quota, struct error *err)
{
    usec asked_at = clock_monotonic();
    struct session *session = take_place(quota);
    struct finding finding;

    if (session)
        return connect_in_place(session, url, NULL, err);
    /* A check that was already under way may not have asked about this quota's sessions. */
    do {
        finding = check_or_share(url, quota.in_archive);
        if (!finding.answered) {
            *err = finding.error;
            return NULL;
        }
        /* The check has already waited for any host that is silent. */
        if ((session = take_place(quota)))
            return connect_in_place(session, url, &finding.server, err);
    } while (finding.began_at < asked_at);
    error_set(err, ERROR_UNAVAILABLE,
              "the database has not finished an earlier call, and may be waiting for a standby or "
              "a disk; hookd opens no further session until it has");
    return NULL;
}

struct db_call *db_session_setup(const PGconn *connection, usec timeout)
{
    struct db_call *call = db_call_new(&sql_session_setup);

    db_bind_int(call, "timeout", timeout / MILLISECOND);
    db_bind_int(call, "version", sql_schema.version);
    pthread_mutex_lock(&ledger.lock);

    const struct session *session = find(connection);
    if (session)
        db_bind_int(call, "mark", session->mark);
    pthread_mutex_unlock(&ledger.lock);
    return call;
}

void db_session_close(PGconn *connection)
{
    if (!connection)
        return;
    pthread_mutex_lock(&ledger.lock);

    struct session *session = find(connection);
    session->connection = NULL;
    session->closed = true;
    pthread_mutex_unlock(&ledger.lock);
    PQfinish(connection);
}

void db_session_bind_closed(struct db_call *call, const char *purpose)
{
    struct db_argument *marks = db_bind_array(call, "marks", DB_INT64);

    pthread_mutex_lock(&ledger.lock);
    LIST_EACH (session, &ledger.sessions, struct session, link) {
        if (session->closed && strcmp(session->quota.purpose, purpose) == 0)
            db_add_number(marks, session->mark);
    }
    pthread_mutex_unlock(&ledger.lock);
}
