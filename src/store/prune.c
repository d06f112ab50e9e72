#include "store/prune.h"

#include "base/timestamp.h"
#include "db/sessions.h"
#include "sql/embedded.h"

/* A row may stand for a thousand deliveries, so batches are sized by the time they take. */
enum {
    FIRST_BATCH = 50,
    LARGEST_BATCH = 10000,
    MOST_TRIES = 5
};

#define STEP_TIME (100 * MILLISECOND)
#define RETRY_GAP (200 * MILLISECOND)

static const struct chore {
    const char *what;
    const struct sql_query *step;
    enum prune_item item;
} chores[] = {
    {"dead letters", &sql_retention_dead_letters, PRUNE_DEAD_LETTERS},
    {"dead letters", &sql_retention_stranded_dead_letters, PRUNE_DEAD_LETTERS},
    {"days", &sql_retention_close_days, PRUNE_OTHERS},
    {"days", &sql_retention_empty_days, PRUNE_DAYS},
    {"events", &sql_retention_events, PRUNE_EVENTS},
    {"idempotency keys", &sql_retention_keys, PRUNE_KEYS},
    {"reconciliations", &sql_retention_reconciliations, PRUNE_OTHERS},
    {"replays", &sql_retention_replays, PRUNE_OTHERS},
    {"drills", &sql_retention_drills, PRUNE_OTHERS},
    {"audit entries", &sql_retention_audit, PRUNE_OTHERS},
    {"endpoints", &sql_retention_endpoints, PRUNE_ENDPOINTS},
};

struct pass {
    PGconn *connection;
    const struct prune_options *options;
    struct prune_report *report;
    struct db_result result;
    struct db_rows row;
};

/* Where a chore has got to. */
struct walk {
    int64_t batch;
    struct id_text reached;
    bool more;
};

static void bind_age(struct db_call *call, const char *name, usec age)
{
    if (age != NEVER)
        db_bind_duration(call, name, age);
}

/* Leaves `row` before the first row of the last statement. */
static bool run(struct pass *pass, struct db_call *call)
{
    if (!db_run_blocking(&pass->result, pass->connection, call))
        return false;
    pass->row = db_last_rows(&pass->result);
    return true;
}

static bool start(struct pass *pass, bool *has_turn)
{
    const struct prune_options *options = pass->options;
    struct db_call *call = db_session_setup(pass->connection, 0);

    db_call_add(call, &sql_retention_start);
    db_bind_bool(call, "wait", options->urgent);
    bind_age(call, "age", options->age);
    if (options->before != NEVER)
        db_bind_text(call, "before", timestamp_format_exact(options->before).text);
    if (!run(pass, call) || !db_next(&pass->row))
        return false;
    *has_turn = db_read_bool(&pass->row);
    pass->report->before = db_read_time(&pass->row);
    return true;
}

static bool take_step(struct pass *pass, const struct chore *chore, struct walk *walk)
{
    struct db_call *call = db_call_new(chore->step);

    db_bind_text(call, "before", timestamp_format_exact(pass->report->before).text);
    db_bind_bool(call, "only_kept", pass->options->whole_days);
    bind_age(call, "dead_letter_age", pass->options->dead_letter_age);
    bind_age(call, "key_age", pass->options->key_age);
    db_bind_int(call, "most", walk->batch);
    db_bind_text(call, "reached", *walk->reached.text ? walk->reached.text : NULL);
    if (!run(pass, call) || !db_next(&pass->row))
        return false;
    walk->more = db_read_bool(&pass->row);
    pass->report->counts[chore->item] += db_read_int(&pass->row);
    if (db_seek(&pass->row, "bytes"))
        pass->report->bytes += db_read_int(&pass->row);
    if (walk->more && db_seek(&pass->row, "reached")) {
        struct uuid reached = db_read_uuid(&pass->row);

        walk->reached = uuid_format(&reached);
    }
    return true;
}

/* Steps give way to live traffic rather than wait for a lock. */
static bool gave_way(const struct pass *pass)
{
    return pass->result.status == DB_REJECTED && pass->result.error.kind == ERROR_UNAVAILABLE;
}

static bool do_chore(struct pass *pass, const struct chore *chore)
{
    struct walk walk = {.batch = FIRST_BATCH, .more = true};

    for (unsigned tries = 1; walk.more && !pass->options->cancelled; tries++) {
        usec began = clock_monotonic();

        if (!take_step(pass, chore, &walk)) {
            if (!gave_way(pass) || tries == MOST_TRIES)
                return false;
            clock_sleep(RETRY_GAP);
            continue;
        }

        usec took = clock_monotonic() - began;
        walk.batch = CLAMP(took < STEP_TIME ? walk.batch * 2 : walk.batch / 2, 10, LARGEST_BATCH);
        tries = 0;
        if (walk.more && !pass->options->urgent)
            clock_sleep(MIN(took, SECOND));
    }
    return true;
}

/* They hold nothing, so those that a transaction is in the way of are left to the next pass. */
static bool drop_empty_partitions(struct pass *pass)
{
    struct db_result dropped = {0};

    while (db_committed(&dropped) && !pass->options->cancelled &&
           run(pass, db_call_new(&sql_retention_next_drop)) && db_next(&pass->row))
        db_run_script(&dropped, pass->connection, db_read_text(&pass->row));
    if (db_committed(&pass->result)) {
        db_result_clear(&pass->result);
        pass->result = dropped;
    } else {
        db_result_clear(&dropped);
    }
    return db_committed(&pass->result) || gave_way(pass);
}

static bool fail(const struct pass *pass, const char *what, struct error *err)
{
    *err = pass->result.error;
    if (db_disk_was_full(&pass->result)) {
        error_set(err, ERROR_UNAVAILABLE,
                  "the database's disk is full, and this needs a few MiB and room for the events "
                  "that are kept; stop the publishers, free that much, and try again");
    }
    return error_wrap(err, "cannot remove old %s", what);
}

bool prune(struct prune_report *report, PGconn *connection, const struct prune_options *options,
           struct error *err)
{
    struct pass pass = {.connection = connection, .options = options, .report = report};
    bool has_turn = false;

    *report = (struct prune_report){0};

    bool ok = start(&pass, &has_turn) || fail(&pass, "history", err);
    for (size_t i = 0; has_turn && i < COUNT_OF(chores); i++) {
        if (!do_chore(&pass, &chores[i]) && ok)
            ok = fail(&pass, chores[i].what, err);
        /* Going on to delete whole days row by row would free no file space, and write much WAL. */
        if (options->urgent && db_disk_was_full(&pass.result))
            break;
    }
    if (has_turn && !drop_empty_partitions(&pass) && ok)
        ok = fail(&pass, "partitions", err);
    db_result_clear(&pass.result);
    return ok;
}
