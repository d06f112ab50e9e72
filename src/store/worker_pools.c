#include "store/worker_pools.h"

#include "db/pool.h"

static struct db *open_quick(struct event_base *loop, const char *url, const char *purpose)
{
    return db_new(loop, &(struct db_options){.url = url,
                                             .purpose = purpose,
                                             .connections = 1,
                                             .deadline = 5 * SECOND,
                                             .fixed_plans = true});
}

static struct db *open_slow(struct event_base *loop, const char *url, const char *purpose)
{
    return db_new(loop, &(struct db_options){
                            .url = url, .purpose = purpose, .connections = 2, .deadline = MINUTE});
}

struct queue_pools queue_pools_open(struct event_base *loop, const char *url)
{
    return (struct queue_pools){
        .session = open_quick(loop, url, "scheduler"),
        .settle = open_quick(loop, url, "settle"),
        .reads = open_quick(loop, url, "reads"),
        .large_reads = open_quick(loop, url, "large reads"),
        .order = open_quick(loop, url, "order"),
        .chores = open_slow(loop, url, "chores"),
    };
}

void queue_pools_close(const struct queue_pools *pools)
{
    db_free(pools->session); /* first, since a failed round reconnects the others */
    db_free(pools->chores);
    db_free(pools->reads);
    db_free(pools->large_reads);
    db_free(pools->order);
    db_free(pools->settle);
}

void queue_pools_reconnect(const struct queue_pools *pools)
{
    db_reconnect(pools->chores);
    db_reconnect(pools->reads);
    db_reconnect(pools->large_reads);
    db_reconnect(pools->order);
    db_reconnect(pools->settle);
}

struct db *job_pool_open(struct event_base *loop, const char *url, unsigned connections)
{
    return db_new(loop, &(struct db_options){.url = url,
                                             .purpose = "jobs",
                                             .connections = connections,
                                             .widen_after = LONG_STEP,
                                             .deadline = MINUTE});
}

void job_pool_close(struct db *db)
{
    db_free(db);
}
