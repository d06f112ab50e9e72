#include "dispatch/payload.h"

#include "base/mem.h"
#include "dispatch/attempt.h"
#include "dispatch/dispatcher.h"
#include "sql/embedded.h"

enum {
    LARGE_PAYLOAD = 32 * KIB,
    READ_SIZE = 4 * MIB
};

/* Requests that start together leave the processor's cache together, and keep the API waiting. */
enum {
    SENDS_A_TURN = 16
};

/* One query. An attempt is replaced by NULL once it has been sent. */
struct read {
    struct dispatcher *dispatcher;
    size_t count;
    struct wanted {
        struct uuid event_id;
        struct attempt *attempt;
    } wanted[]; /* by event */
};

static int compare_wanted(const void *a, const void *b)
{
    return uuid_compare(&((const struct wanted *)a)->event_id,
                        &((const struct wanted *)b)->event_id);
}

static void on_fingerprinted(const struct payload *payload, void *arg)
{
    struct list *attempts = arg;

    LIST_EACH (attempt, attempts, struct attempt, link) {
        attempt->lane->dispatcher->payloads.loading--;
        if (payload)
            attempt_send(attempt, payload);
        else
            attempt_put_off(attempt);
    }
    free(attempts);
}

/* One fingerprint serves all of an event's attempts. */
static void send_with_fingerprint(struct dispatcher *dispatcher, struct list *attempts,
                                  const struct payload *payload)
{
    struct list *waiting = NEW(struct list);

    dispatcher->payloads.loading += attempts->count;
    while (attempts->first)
        list_move(waiting, attempts->first);
    fingerprinter_submit(dispatcher->fingerprinter, payload, on_fingerprinted, waiting);
}

static bool needs_fingerprint(const struct attempt *attempt, const struct payload *payload)
{
    return attempt->endpoint->send_fingerprint && !attempt->lease.lookup && payload->data.data;
}

static void send_all_for(struct read *read, const struct payload *payload)
{
    const struct wanted key = {.event_id = payload->event_id};
    struct wanted *end = read->wanted + read->count;
    struct wanted *next = bsearch(&key, read->wanted, read->count, sizeof key, compare_wanted);
    struct list unready = {0};

    while (next > read->wanted && compare_wanted(next - 1, &key) == 0)
        next--;
    for (; next < end && compare_wanted(next, &key) == 0; next++) {
        if (next->attempt && needs_fingerprint(next->attempt, payload))
            list_append(&unready, &next->attempt->link);
        else if (next->attempt)
            attempt_send(next->attempt, payload);
        next->attempt = NULL;
    }
    if (unready.count > 0)
        send_with_fingerprint(read->dispatcher, &unready, payload);
}

static void on_read(const struct db_result *result, void *arg)
{
    struct read *read = arg;

    read->dispatcher->payloads.loading -= read->count;
    if (db_committed(result)) {
        for (struct db_rows rows = db_last_rows(result); db_next(&rows);) {
            struct payload payload = payload_read(&rows);

            send_all_for(read, &payload);
        }
    }
    /* An event is missing only for the moment in which retention moves it. */
    for (size_t i = 0; i < read->count; i++) {
        if (read->wanted[i].attempt)
            attempt_put_off(read->wanted[i].attempt);
    }
    free(read);
}

static struct db_call *query_for(const struct read *read)
{
    struct db_call *call = db_call_new(&sql_events_load);
    struct db_argument *ids = db_bind_array(call, "event_ids", DB_UUID);
    bool with_key_fields = false;

    for (const struct wanted *next = read->wanted; next < read->wanted + read->count; next++) {
        if (next == read->wanted || compare_wanted(next - 1, next) != 0)
            db_add_uuid(ids, &next->event_id);
        with_key_fields |= next->attempt->endpoint->send_fingerprint;
    }
    db_bind_text(call, "first", uuid_format(&read->wanted[0].event_id).text);
    db_bind_text(call, "last", uuid_format(&read->wanted[read->count - 1].event_id).text);
    db_bind_bool(call, "with_key_fields", with_key_fields);
    return call;
}

static void read_in_pieces(struct dispatcher *dispatcher, struct db *db, struct list *attempts)
{
    while (attempts->count > 0) {
        struct read *read = mem_zalloc(1, sizeof *read + attempts->count * sizeof(struct wanted));

        read->dispatcher = dispatcher;
        for (size_t size = 0; attempts->count > 0 && size < READ_SIZE;) {
            struct attempt *attempt = LIST_TAKE(attempts, struct attempt, link);

            read->wanted[read->count++] = (struct wanted){attempt->lease.delivery.event, attempt};
            size += attempt->lease.size;
        }
        qsort(read->wanted, read->count, sizeof(struct wanted), compare_wanted);
        dispatcher->payloads.loading += read->count;
        db_submit(db, query_for(read), on_read, read);
    }
}

static void read_all(struct dispatcher *dispatcher, struct list *attempts)
{
    struct list large = {0};

    LIST_EACH (attempt, attempts, struct attempt, link) {
        if (attempt->lease.size >= LARGE_PAYLOAD)
            list_move(&large, &attempt->link);
    }
    read_in_pieces(dispatcher, dispatcher->reads, attempts);
    read_in_pieces(dispatcher, dispatcher->large_reads, &large);
}

/* A later attempt must see whether its event was erased, and a fingerprint needs key fields. */
static const struct payload *find_at_hand(const struct payloads *payloads,
                                          const struct attempt *attempt)
{
    if (!attempt->lease.as_published || attempt->endpoint->send_fingerprint)
        return NULL;
    return recent_find(&payloads->recent, &attempt->lease.delivery.event);
}

static void send_some(void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct payloads *payloads = &dispatcher->payloads;
    struct list expired = {0};

    for (int i = 0; i < SENDS_A_TURN && payloads->at_hand.count > 0; i++) {
        struct attempt *attempt = LIST_TAKE(&payloads->at_hand, struct attempt, link);
        const struct payload *payload = find_at_hand(payloads, attempt);

        if (payload) {
            attempt_send(attempt, payload);
            recent_use_up(&payloads->recent, payload);
        } else {
            list_append(&expired, &attempt->link);
        }
    }
    read_all(dispatcher, &expired);
    if (payloads->at_hand.count > 0)
        timer_set(&payloads->send_more, 0);
}

void payloads_load(struct dispatcher *dispatcher, struct list *attempts)
{
    struct payloads *payloads = &dispatcher->payloads;

    LIST_EACH (attempt, attempts, struct attempt, link) {
        if (find_at_hand(payloads, attempt))
            list_move(&payloads->at_hand, &attempt->link);
    }
    read_all(dispatcher, attempts);
    if (payloads->at_hand.count > 0)
        timer_hasten(&payloads->send_more, 0);
}

size_t payloads_waiting(const struct dispatcher *dispatcher)
{
    return dispatcher->payloads.loading + dispatcher->payloads.at_hand.count;
}

void payloads_init(struct dispatcher *dispatcher)
{
    recent_init(&dispatcher->payloads.recent, dispatcher->loop);
    timer_init(&dispatcher->payloads.send_more, dispatcher->loop, send_some, dispatcher);
}

void payloads_free(struct dispatcher *dispatcher)
{
    LIST_EACH (attempt, &dispatcher->payloads.at_hand, struct attempt, link)
        attempt_put_off(attempt);
    timer_destroy(&dispatcher->payloads.send_more);
    recent_free(&dispatcher->payloads.recent);
}
