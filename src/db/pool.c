#include "db/pool.h"

#include "base/list.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/timer.h"
#include "db/connection.h"
#include "policy/turns.h"

#define FIRST_BACKOFF (25 * MILLISECOND)
#define LONGEST_BACKOFF (500 * MILLISECOND)
#define SPARE_LIFETIME MINUTE

struct submission {
    struct link link; /* in `waiting` or `refused` */
    struct turn turn;
    struct db_call *call; /* until it is sent */
    db_done *done;
    void *arg;
    usec give_up_at;
};

struct slot {
    struct link link; /* in `opening`, `idle` or `busy` */
    struct db *db;
    struct db_connection *connection;
    struct submission *submission;
    usec since; /* it became busy, or idle */
};

struct db {
    struct event_base *loop;
    struct db_options options;
    struct list opening, idle, busy;
    struct list waiting, refused; /* oldest first */
    struct turns turns;
    struct timer upkeep;
    usec backoff; /* nonzero while connecting fails */
    usec connect_at;
    bool close_idle;
};

static void finish(struct submission *submission, const struct db_result *result)
{
    if (submission->call)
        db_call_free(submission->call);
    submission->done(result, submission->arg);
    free(submission);
}

static void fail(struct submission *submission, enum db_status status, const char *why)
{
    struct db_result result = {0};

    db_result_fail(&result, status, why);
    finish(submission, &result);
}

static void free_slot(struct slot *slot)
{
    list_remove(&slot->link);
    db_connection_free(slot->connection);
    free(slot);
}

static struct submission *withdraw(struct db *db, struct submission *submission)
{
    list_remove(&submission->link);
    turns_cancel(&db->turns, &submission->turn);
    return submission;
}

static struct submission *oldest_waiting(const struct db *db)
{
    return LIST_ITEM(db->waiting.first, struct submission, link);
}

/* The call whose turn it is, if a connection is free for it or may be opened. */
static struct submission *next_to_start(const struct db *db)
{
    return TURN_ITEM(turns_next(&db->turns, db->options.connections - db->busy.count),
                     struct submission, turn);
}

static void start(struct slot *slot, struct submission *submission)
{
    list_remove(&submission->link);
    turns_start(&slot->db->turns, &submission->turn);
    list_move(&slot->db->busy, &slot->link);
    slot->submission = submission;
    slot->since = clock_monotonic();
    db_connection_run(slot->connection, submission->call);
    submission->call = NULL;
}

/* Charges the call's tenant for the time that it held the connection. */
static struct submission *end_call(struct slot *slot)
{
    struct submission *submission = slot->submission;

    turns_end(&slot->db->turns, &submission->turn, clock_monotonic() - slot->since);
    slot->submission = NULL;
    return submission;
}

/* The connection used last goes first, so that spare ones grow old and are closed. */
static void use_idle(struct db *db)
{
    for (struct submission *next; db->idle.last && !db->close_idle && (next = next_to_start(db));)
        start(LIST_ITEM(db->idle.last, struct slot, link), next);
}

static void make_available(struct slot *slot)
{
    struct db *db = slot->db;

    list_remove(&slot->link);

    struct submission *submission = next_to_start(db);
    if (submission) {
        start(slot, submission);
        /* The call that ended may have kept a second one from starting. */
        if (next_to_start(db))
            timer_hasten(&db->upkeep, 0);
        return;
    }
    list_move(&db->idle, &slot->link);
    slot->since = clock_monotonic();
    if (db->idle.count > 1)
        timer_hasten(&db->upkeep, SPARE_LIFETIME);
}

static void on_opened(void *arg)
{
    struct slot *slot = arg;
    struct db *db = slot->db;

    if (db->backoff > 0)
        log_info("%s: connected to the database again", db->options.purpose);
    db->backoff = 0;
    make_available(slot);
    timer_hasten(&db->upkeep, 0);
}

static void on_answered(const struct db_result *result, bool usable, void *arg)
{
    struct slot *slot = arg;
    struct submission *submission = end_call(slot);

    if (usable)
        make_available(slot);
    finish(submission, result);
}

/* Callers hear of an outage at once, rather than at their deadlines. */
static void on_cannot_connect(struct db *db, const struct error *why)
{
    struct db_result result = {.status = DB_UNSENT, .error = *why};

    if (db->backoff == 0)
        log_warn("%s: %s", db->options.purpose, why->detail);
    db->backoff = CLAMP(db->backoff * 2, FIRST_BACKOFF, LONGEST_BACKOFF);
    db->connect_at = clock_monotonic() + db->backoff;
    result.error.kind = ERROR_UNAVAILABLE;
    for (size_t left = db->busy.count > 0 ? 0 : db->waiting.count; left > 0 && db->waiting.first;
         left--)
        finish(withdraw(db, oldest_waiting(db)), &result);
}

static void on_closed(const struct error *why, void *arg)
{
    struct slot *slot = arg;
    struct db *db = slot->db;
    bool was_open = slot->link.list != &db->opening;

    free_slot(slot);
    if (was_open) {
        log_debug("%s: %s", db->options.purpose, why->detail);
        db_close_idle(db); /* whatever ended this one has probably ended them */
    } else {
        on_cannot_connect(db, why);
    }
    timer_hasten(&db->upkeep, 0);
}

static usec next_connect_at(const struct db *db)
{
    const struct slot *latest = LIST_ITEM(db->busy.last, struct slot, link);

    return MAX(db->connect_at, latest ? latest->since + db->options.widen_after : 0);
}

static void connect_if_needed(struct db *db, usec now)
{
    static const struct db_connection_events events = {on_opened, on_answered, on_closed};

    if (!next_to_start(db) || db->opening.count > 0 ||
        db->busy.count + db->idle.count >= db->options.connections)
        return;
    if (now < next_connect_at(db)) {
        timer_hasten(&db->upkeep, next_connect_at(db) - now);
        return;
    }

    struct slot *slot = NEW(struct slot);
    slot->db = db;
    slot->connection = db_connection_open(db->loop, &db->options, &events, slot);
    list_append(&db->opening, &slot->link);
}

static void close_spares(struct db *db, usec now)
{
    LIST_EACH (slot, &db->idle, struct slot, link) {
        if (db->close_idle || (db->idle.count > 1 && now - slot->since >= SPARE_LIFETIME))
            free_slot(slot);
    }
    db->close_idle = false;
    if (db->idle.count > 1)
        timer_hasten(&db->upkeep, SPARE_LIFETIME);
}

static void on_upkeep(void *arg)
{
    struct db *db = arg;
    usec now = clock_monotonic();
    struct submission *submission;

    close_spares(db, now);
    use_idle(db);
    while ((submission = LIST_TAKE(&db->refused, struct submission, link)))
        fail(submission, DB_UNSENT, "too many requests are waiting for it");
    while ((submission = oldest_waiting(db)) && submission->give_up_at <= now)
        fail(withdraw(db, submission), DB_UNSENT, "no connection became free");
    if (submission)
        timer_hasten(&db->upkeep, submission->give_up_at - now);
    connect_if_needed(db, now);
}

struct db *db_new(struct event_base *loop, const struct db_options *options)
{
    struct db *db = NEW(struct db);

    db->loop = loop;
    db->options = *options;
    timer_init(&db->upkeep, loop, on_upkeep, db);
    return db;
}

void db_free(struct db *db)
{
    if (!db)
        return;

    struct list *const slots[] = {&db->opening, &db->idle, &db->busy};
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        LIST_EACH (slot, slots[i], struct slot, link) {
            if (slot->submission)
                fail(end_call(slot), DB_UNKNOWN, "hookd is stopping");
            free_slot(slot);
        }
    }
    while (db->waiting.first)
        fail(withdraw(db, oldest_waiting(db)), DB_UNSENT, "hookd is stopping");
    while (db->refused.first)
        fail(LIST_TAKE(&db->refused, struct submission, link), DB_UNSENT, "hookd is stopping");
    turns_free(&db->turns);
    timer_destroy(&db->upkeep);
    free(db);
}

void db_submit(struct db *db, struct db_call *call, db_done *done, void *arg)
{
    struct submission *submission = NEW(struct submission);

    *submission = (struct submission){.call = call,
                                      .done = done,
                                      .arg = arg,
                                      .give_up_at = clock_monotonic() + db->options.deadline};
    list_append(&db->waiting, &submission->link);
    turns_add(&db->turns, &submission->turn, call->tenant, 1);
    use_idle(db);
    if (db->options.max_waiting > 0 && db->waiting.count > db->options.max_waiting) {
        struct submission *excess = TURN_ITEM(turns_to_refuse(&db->turns), struct submission, turn);

        list_append(&db->refused, &withdraw(db, excess)->link);
    }
    if (db->waiting.first)
        timer_hasten(&db->upkeep, 0);
}

void db_close_idle(struct db *db)
{
    db->close_idle = true; /* deferred, since the caller may be inside a connection's callback */
    timer_hasten(&db->upkeep, 0);
}

void db_reconnect(struct db *db)
{
    LIST_EACH (slot, &db->busy, struct slot, link)
        db_connection_give_up(slot->connection);
    db_close_idle(db);
}
