#include "store/ingest.h"

#include "base/footprint.h"
#include "base/mem.h"
#include "base/shares.h"
#include "base/timer.h"
#include "db/pool.h"
#include "policy/turns.h"
#include "store/ingest_call.h"
#include "store/ingest_linger.h"
#include "store/ingest_tiers.h"

/* Past either of these, the database is not keeping up, and requests are refused. */
#define MAX_OPEN_BYTES (64 * MIB)
#define MAX_OPEN_EVENTS 20000

/* A request that is being stored cannot be refused. So that a few large ones cannot keep everyone
 * out, a tenant that holds little may go somewhat past the limit. */
#define LITTLE MIB
#define MAX_OPEN_BYTES_FOR_LITTLE (MAX_OPEN_BYTES + 8 * MIB)

/* With the keyring's four seconds, this stays under the grace in sql/code/76_erasures.sql. */
#define KEY_TRUSTED_FOR (SECOND / 2)

struct tier {
    const struct tier_rules *rules;
    struct db *db;
    struct turns turns;
    struct list waiting; /* the same submissions as `turns`, oldest first */
    size_t running;      /* batches */
};

struct ingest {
    struct tier tiers[TIER_COUNT];
    struct ingest_costs costs;
    struct shares open; /* the weight of every submission, by tenant */
    struct timer next_batches;
    struct linger linger;
    struct ingest_watcher watcher;
    void *watch_arg;
};

struct submission {
    struct turn turn;
    struct link link; /* in a tier's `waiting`, or in a batch */
    struct share share;
    struct tier *tier; /* where it waits; NULL while it is in a batch */
    enum tier_id lowest_tier;
    unsigned misjudged; /* how often it was in a call that the database found too dear */
    bool look_closely;
    usec waiting_since;
    usec blocked_since; /* 0 until it has met a held key or a lock */

    json_t *events;
    struct ingest_key key;
    size_t bytes;  /* of their data */
    size_t weight; /* against MAX_OPEN_BYTES */
    ingest_done *done;
    void *arg;
};

/* One transaction. Only in the shared tier does it have more than one submission. */
struct batch {
    struct ingest *ingest;
    enum tier_id tier_id;
    struct list submissions;
    json_t *requests; /* the events of each */
    usec started;
};

static void stop_waiting(struct submission *submission)
{
    if (submission->tier)
        turns_cancel(&submission->tier->turns, &submission->turn);
    submission->tier = NULL;
    list_remove(&submission->link);
}

static void finish(struct ingest *ingest, struct submission *submission,
                   const struct receipt *receipts, const struct error *err)
{
    stop_waiting(submission);
    shares_release(&ingest->open, &submission->share);
    submission->done(receipts, err, submission->arg);
    json_decref(submission->events);
    free(submission);
}

static void refuse(struct ingest *ingest, struct submission *submission)
{
    struct error err;

    error_set_code(&err, ERROR_UNAVAILABLE, "overloaded",
                   "events are arriving faster than the database stores them");
    finish(ingest, submission, NULL, &err);
}

static enum tier_id tier_for(const struct submission *submission,
                             const struct ingest_estimate *estimate)
{
    usec comparing = submission->look_closely ? ingest_cost_of_comparing(submission->bytes) : 0;

    return tier_choose(submission->lowest_tier, estimate->likely + comparing, estimate->most);
}

/* How much longer the tier's next commit should wait for more requests. */
static usec time_to_linger(struct ingest *ingest, enum tier_id id)
{
    const struct tier *tier = &ingest->tiers[id];
    usec now = clock_monotonic();

    if (id != TIER_SHARED || tier->waiting.count == 0)
        return 0;
    return MAX(linger_until(&ingest->linger, tier->waiting.count, now) - now, 0);
}

/* Even with no delay, the timer fires after the rest of the requests of this turn of the loop. */
static void schedule(struct ingest *ingest, enum tier_id id)
{
    const struct tier *tier = &ingest->tiers[id];

    if (tier->waiting.count == 0 || tier->running == tier->rules->connections)
        return;
    timer_hasten(&ingest->next_batches, time_to_linger(ingest, id));
}

/* A batch of many tenants takes its turn under a name made from one of them. That tenant's own
 * requests do not pay for it, and nor do the mixed batches of others. No tenant's name has a line
 * feed. */
static void line_up_by(struct ingest *ingest, struct submission *submission,
                       const struct ingest_estimate *estimate)
{
    enum tier_id id = tier_for(submission, estimate);
    char *mixed = estimate->mixed ? mem_printf("\n%s", estimate->tenant) : NULL;
    const char *name = mixed ? mixed : estimate->tenant;

    stop_waiting(submission);
    submission->tier = &ingest->tiers[id];
    submission->waiting_since = clock_monotonic();
    list_append(&submission->tier->waiting, &submission->link);
    turns_add(&submission->tier->turns, &submission->turn, name, 0);
    shares_hold(&ingest->open, &submission->share, name, submission->weight);
    free(mixed);
    if (id == TIER_SHARED)
        linger_note_request(&ingest->linger, submission->tier->waiting.count,
                            submission->waiting_since);
    schedule(ingest, id);
}

static void line_up(struct ingest *ingest, struct submission *submission, enum tier_id lowest)
{
    struct ingest_estimate estimate = ingest_costs_estimate(&ingest->costs, submission->events);

    submission->lowest_tier = MAX(submission->lowest_tier, lowest);
    line_up_by(ingest, submission, &estimate);
}

static void line_up_for_close_look(struct ingest *ingest, struct submission *submission)
{
    submission->look_closely = true;
    line_up(ingest, submission, TIER_QUICK);
}

static void retry_blocked(struct ingest *ingest, struct submission *submission, usec since)
{
    struct error err;

    if (submission->blocked_since == 0)
        submission->blocked_since = since;
    if (clock_monotonic() - submission->blocked_since < BLOCKED_PATIENCE) {
        line_up(ingest, submission, TIER_BULK);
        return;
    }
    error_set_code(&err, ERROR_UNAVAILABLE, "blocked",
                   "another transaction, still open, holds the idempotency key or a lock");
    finish(ingest, submission, NULL, &err);
}

static void show_to_watcher(const struct ingest *ingest, const json_t *event,
                            const struct receipt *receipt)
{
    if (receipt->duplicate || receipt->deliveries == 0 ||
        json_is_string(json_object_get(event, "deliver_at")))
        return;

    const struct payload payload = ingest_call_payload(event, receipt);
    ingest->watcher.event(&payload, receipt->deliveries, ingest->watch_arg);
}

static void hand_out_receipts(struct batch *batch, const struct receipt *next)
{
    struct ingest *ingest = batch->ingest;

    LIST_EACH (submission, &batch->submissions, struct submission, link) {
        const struct receipt *own = next;
        size_t count = json_array_size(submission->events);

        next += count;
        if (ingest_call_set_aside(own)) {
            line_up_for_close_look(ingest, submission);
            continue;
        }
        for (size_t i = 0; i < count; i++)
            show_to_watcher(ingest, json_array_get(submission->events, i), &own[i]);
        finish(ingest, submission, own, NULL);
    }
}

/* The estimates are better for what the database has said, so the requests line up afresh. Dear
 * tenants that are new could spoil one shared commit after another, so each request moves up a tier
 * from its second such call. */
static void line_up_misjudged(struct batch *batch)
{
    LIST_EACH (submission, &batch->submissions, struct submission, link)
        line_up(batch->ingest, submission, batch->tier_id + (++submission->misjudged > 1));
}

static void handle_failure(const struct batch *batch, struct submission *submission,
                           const struct db_result *result)
{
    struct ingest *ingest = batch->ingest;
    enum ingest_failure failure = ingest_call_failure(result);
    struct error err = result->error;

    if (failure == INGEST_UNKNOWN) {
        error_set_code(&err, ERROR_UNAVAILABLE, "outcome_unknown",
                       "the database stopped answering, and may or may not have stored this; "
                       "sending it again with the same idempotency_key is safe");
        finish(ingest, submission, NULL, &err);
    } else if (failure == INGEST_BLOCKED) {
        retry_blocked(ingest, submission, batch->started);
    } else if (failure == INGEST_TOO_SLOW && batch->tier_id != TIER_LONG) {
        line_up(ingest, submission, batch->tier_id + 1);
    } else if (failure == INGEST_MAY_WORK_APART && !submission->look_closely) {
        line_up_for_close_look(ingest, submission);
    } else {
        finish(ingest, submission, NULL, &err);
    }
}

static void handle_result(struct batch *batch, const struct db_result *result)
{
    struct ingest *ingest = batch->ingest;

    if (db_committed(result)) {
        struct receipt *receipts = ingest_call_read(result, batch->requests, &ingest->costs);
        struct work_rows work;
        bool whole = ingest_call_read_work(result, batch->requests, &work);

        ingest->watcher.work(whole ? &work : NULL, ingest->watch_arg);
        if (receipts)
            hand_out_receipts(batch, receipts);
        else
            line_up_misjudged(batch);
        free(receipts);
        return;
    }
    LIST_EACH (submission, &batch->submissions, struct submission, link)
        handle_failure(batch, submission, result);
    /* The whole line hears of an outage at once, rather than one request at each try to connect. */
    if (result->status == DB_UNSENT && ingest->tiers[batch->tier_id].running == 0) {
        LIST_EACH (submission, &ingest->tiers[batch->tier_id].waiting, struct submission, link)
            finish(ingest, submission, NULL, &result->error);
    }
}

static void on_batch_done(const struct db_result *result, void *arg)
{
    struct batch *batch = arg;
    struct ingest *ingest = batch->ingest;
    struct tier *tier = &ingest->tiers[batch->tier_id];
    usec now = clock_monotonic();

    tier->running--;
    if (batch->tier_id == TIER_SHARED) {
        linger_note_end(&ingest->linger, batch->submissions.count + tier->waiting.count, now);
    } else {
        turns_end(&tier->turns, &LIST_ITEM(batch->submissions.first, struct submission, link)->turn,
                  now - batch->started);
    }
    handle_result(batch, result);
    schedule(ingest, batch->tier_id);
    json_decref(batch->requests);
    free(batch);
}

/* Starts the turn of the tier's next submission, if there is one. A submission that has proved
 * dearer while it waited moves to its proper tier instead. */
static struct submission *take_next(struct ingest *ingest, enum tier_id id,
                                    struct ingest_estimate *estimate)
{
    struct tier *tier = &ingest->tiers[id];
    struct turn *turn;

    while ((turn = turns_next(&tier->turns, tier->rules->connections - tier->running))) {
        struct submission *submission = TURN_ITEM(turn, struct submission, turn);

        *estimate = ingest_costs_estimate(&ingest->costs, submission->events);
        if (tier_for(submission, estimate) <= id) {
            turns_start(&tier->turns, turn);
            list_remove(&submission->link);
            submission->tier = NULL;
            return submission;
        }
        line_up_by(ingest, submission, estimate);
    }
    return NULL;
}

static bool must_check_key(const struct submission *submission)
{
    return submission->key.id && clock_monotonic() - submission->key.admitted_at > KEY_TRUSTED_FOR;
}

static void send_batch(struct ingest *ingest, enum tier_id id, struct list *submissions)
{
    struct tier *tier = &ingest->tiers[id];
    struct batch *batch = NEW(struct batch);
    struct ingest_call_options options = {.check_cost = id != TIER_LONG,
                                          .time_limit = tier->rules->time_limit,
                                          .lock_wait = tier->rules->lock_wait};

    *batch = (struct batch){ingest, id, .requests = mem_check(json_array()),
                            .started = clock_monotonic()};
    LIST_EACH (submission, submissions, struct submission, link) {
        list_move(&batch->submissions, &submission->link);
        json_array_append(batch->requests, submission->events);
        options.look_closely = submission->look_closely;
        if (must_check_key(submission))
            buf_add(&options.keys_to_check, &submission->key.id, sizeof submission->key.id);
    }
    tier->running++;
    db_submit(tier->db, ingest_call_new(batch->requests, &ingest->costs, &options), on_batch_done,
              batch);
    buf_free(&options.keys_to_check);
}

/* The time of a shared commit belongs to no one request, so each is charged its estimate. */
static void start_shared(struct ingest *ingest)
{
    struct tier *tier = &ingest->tiers[TIER_SHARED];
    /* With every publisher in one batch, the daemon and the database would take turns to idle. */
    size_t most = MAX(MAX(ingest->linger.publishers, tier->waiting.count) / 2, LINGER_PLENTY);
    struct list taken = {0};
    struct ingest_estimate estimate;

    for (usec cost = 0; taken.count < most && cost < SHARED_BUDGET; cost += estimate.most) {
        struct submission *submission = take_next(ingest, TIER_SHARED, &estimate);

        if (!submission)
            break;
        turns_end(&tier->turns, &submission->turn, estimate.likely);
        list_append(&taken, &submission->link);
    }
    if (taken.count == 0)
        return;
    linger_note_start(&ingest->linger, clock_monotonic());
    send_batch(ingest, TIER_SHARED, &taken);
}

static void start_apart(struct ingest *ingest, enum tier_id id)
{
    struct ingest_estimate estimate;

    for (struct submission *submission; (submission = take_next(ingest, id, &estimate));) {
        struct list taken = {0};

        list_append(&taken, &submission->link);
        send_batch(ingest, id, &taken);
    }
}

static void refuse_overdue(struct ingest *ingest, struct tier *tier, usec now)
{
    LIST_EACH (submission, &tier->waiting, struct submission, link) {
        if (now - submission->waiting_since < tier->rules->patience)
            break;
        refuse(ingest, submission);
    }
}

static void start_batches(void *arg)
{
    struct ingest *ingest = arg;

    for (enum tier_id id = 0; id < TIER_COUNT; id++) {
        refuse_overdue(ingest, &ingest->tiers[id], clock_monotonic());
        if (id != TIER_SHARED)
            start_apart(ingest, id);
        else if (time_to_linger(ingest, id) > 0)
            schedule(ingest, id);
        else
            start_shared(ingest);
    }
}

static struct submission *submission_of(struct share *share)
{
    return CONTAINER_OF(share, struct submission, share);
}

static struct share *newest_waiting(const struct list *held, void *arg UNUSED)
{
    for (struct link *link = held->last; link; link = link->previous) {
        struct share *share = LIST_ITEM(link, struct share, link);

        if (submission_of(share)->tier)
            return share;
    }
    return NULL;
}

static void make_room(struct ingest *ingest)
{
    while (ingest->open.used > MAX_OPEN_BYTES) {
        struct share *share = shares_to_take(&ingest->open, newest_waiting, NULL);

        if (!share ||
            (shares_held_with(share) <= LITTLE && ingest->open.used <= MAX_OPEN_BYTES_FOR_LITTLE))
            return;
        refuse(ingest, submission_of(share));
    }
}

void ingest_submit(struct ingest *ingest, json_t *events, struct ingest_key key, ingest_done *done,
                   void *arg)
{
    struct submission *submission = NEW(struct submission);
    size_t count = json_array_size(events);

    *submission =
        (struct submission){.events = json_incref(events), .key = key, .done = done, .arg = arg};
    for (size_t i = 0; i < count; i++)
        submission->bytes += json_string_length(json_object_get(json_array_get(events, i), "data"));
    /* One weight serves both limits: an event counts for at least its part of the bytes. */
    size_t least_weight = count * (MAX_OPEN_BYTES / MAX_OPEN_EVENTS);
    size_t footprint = footprint_of_json(events);
    submission->weight = MAX(footprint, least_weight);
    /* A key that is refused would fail a shared commit. */
    line_up(ingest, submission, must_check_key(submission) ? TIER_QUICK : TIER_SHARED);
    make_room(ingest);
}

struct ingest *ingest_new(struct event_base *loop, const char *database_url,
                          struct ingest_watcher watcher, void *arg)
{
    struct ingest *ingest = NEW(struct ingest);

    for (enum tier_id id = 0; id < TIER_COUNT; id++) {
        const struct tier_rules *rules = &tier_rules[id];

        ingest->tiers[id].rules = rules;
        ingest->tiers[id].db = db_new(loop, &(struct db_options){.url = database_url,
                                                                 .purpose = rules->purpose,
                                                                 .connections = rules->connections,
                                                                 .deadline = rules->deadline,
                                                                 .fixed_plans = true});
    }
    ingest->watcher = watcher;
    ingest->watch_arg = arg;
    timer_init(&ingest->next_batches, loop, start_batches, ingest);
    return ingest;
}

void ingest_free(struct ingest *ingest)
{
    if (!ingest)
        return;
    for (enum tier_id id = 0; id < TIER_COUNT; id++) {
        db_free(ingest->tiers[id].db);
        LIST_EACH (submission, &ingest->tiers[id].waiting, struct submission, link)
            refuse(ingest, submission);
        turns_free(&ingest->tiers[id].turns);
    }
    shares_free(&ingest->open);
    ingest_costs_free(&ingest->costs);
    timer_destroy(&ingest->next_batches);
    free(ingest);
}
