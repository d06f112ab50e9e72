#include "dispatch/settle.h"

#include "base/log.h"
#include "dispatch/dispatcher.h"

enum {
    BATCH_SIZE = 500,
    MOST_WAITING = 10 * BATCH_SIZE
};

#define LINGER (40 * MILLISECOND)
#define RETRY_GAP (100 * MILLISECOND)

static const struct result *oldest(const struct settler *settler)
{
    return LIST_ITEM(settler->batch.first ? settler->batch.first : settler->waiting.first,
                     struct result, link);
}

size_t settle_backlog(const struct dispatcher *dispatcher)
{
    return dispatcher->settler.waiting.count + dispatcher->settler.batch.count;
}

bool settle_is_behind(const struct dispatcher *dispatcher)
{
    const struct settler *settler = &dispatcher->settler;

    return settler->waiting.count > MOST_WAITING ||
           (oldest(settler) && clock_monotonic() - oldest(settler)->queued_at > SECOND);
}

static void schedule(struct settler *settler)
{
    if (settler->writing || settler->batch.count > 0 || settler->waiting.count == 0)
        return;
    if (settler->waiting.count >= BATCH_SIZE)
        timer_hasten(&settler->next_write, 0);
    else if (!timer_is_set(&settler->next_write))
        timer_set(&settler->next_write, oldest(settler)->queued_at + LINGER - clock_monotonic());
}

void settle_add(struct dispatcher *dispatcher, struct result *result)
{
    result->queued_at = clock_monotonic();
    list_append(&dispatcher->settler.waiting, &result->link);
    schedule(&dispatcher->settler);
}

static void free_all(struct list *results)
{
    for (struct result *result; (result = LIST_TAKE(results, struct result, link));)
        result_free(result);
}

/* Only a fault in hookd or in the stored data gets here. It must not hold up the other results. */
static void isolate_fault(struct dispatcher *dispatcher, const struct error *err)
{
    struct settler *settler = &dispatcher->settler;
    struct result *result = LIST_ITEM(settler->batch.first, struct result, link);

    if (settler->batch.count > 1) {
        settler->suspects = settler->batch.count;
        while (settler->waiting.first)
            list_move(&settler->batch, settler->waiting.first);
        while (settler->batch.first)
            list_move(&settler->waiting, settler->batch.first);
    } else if (result->kind == RESULT_SUCCEEDED) {
        result->kind = RESULT_ATTEMPTED; /* slower, but it passes over rows that are in its way */
    } else {
        log_error("the result of %s cannot be recorded, and is left to its lease: %s",
                  delivery_id_format(&result->delivery).text, err->detail);
        /* The others wait for a census, or a reaping that fails would be repeated without rest. */
        if (result->duration != NEVER)
            leases_abandon(dispatcher, &result->delivery, result->token);
        result_free(result);
    }
    settler->amending = false;
}

static void on_written(const struct db_result *result, void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct settler *settler = &dispatcher->settler;
    bool passing = !db_committed(result) && result->error.kind == ERROR_UNAVAILABLE;

    settler->writing = false;
    if (passing && !settler->failing)
        log_warn("results are kept until they can be recorded: %s", result->error.detail);
    settler->failing = passing;
    if (db_committed(result)) {
        settler->amending = !settler->amending && results_matched(result) < settler->batch.count;
        if (!settler->amending)
            free_all(&settler->batch);
    } else if (!passing) {
        isolate_fault(dispatcher, &result->error);
    }
    if (settler->batch.count > 0)
        timer_set(&settler->next_write, passing ? RETRY_GAP : 0);
    schedule(settler);
    session_reschedule(dispatcher);
}

static void take_batch(struct settler *settler)
{
    size_t size = settler->suspects > 0 ? 1 : BATCH_SIZE;

    settler->suspects -= settler->suspects > 0;
    while (settler->waiting.first && settler->batch.count < size)
        list_move(&settler->batch, settler->waiting.first);
}

static void write_batch(void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct settler *settler = &dispatcher->settler;

    if (settler->batch.count == 0)
        take_batch(settler);
    settler->writing = true;
    db_submit(settler->db,
              settler->amending
                  ? results_amend(&settler->batch)
                  : results_settle(&settler->batch, dispatcher->config->reconcile_delay),
              on_written, dispatcher);
}

void settle_init(struct dispatcher *dispatcher)
{
    timer_init(&dispatcher->settler.next_write, dispatcher->loop, write_batch, dispatcher);
}

void settle_free(struct dispatcher *dispatcher)
{
    free_all(&dispatcher->settler.batch);
    free_all(&dispatcher->settler.waiting);
    timer_destroy(&dispatcher->settler.next_write);
}
