#include "dispatch/dispatch.h"

#include "base/log.h"
#include "base/mem.h"
#include "dispatch/attempt.h"
#include "dispatch/claim.h"
#include "dispatch/dispatcher.h"
#include "net/net.h"

/* All payloads in flight together. */
#define PAYLOAD_BUDGET (256 * MIB)

#define STOP_CHECK_GAP (10 * MILLISECOND)

static void check_stopped(void *arg)
{
    struct dispatcher *dispatcher = arg;
    size_t attempts = dispatcher->sending.count + payloads_waiting(dispatcher);
    size_t unrecorded = settle_backlog(dispatcher) + dispatcher->drills.volleys.count;
    usec now = clock_monotonic();

    /* Each request has its own time-out; only the wait for the database needs one here. */
    if (attempts > 0 || dispatcher->drills.in_flight > 0)
        dispatcher->give_up_at = now + dispatcher->config->lease_margin;
    if (now < dispatcher->give_up_at &&
        (attempts > 0 || unrecorded > 0 || !session_has_ended(dispatcher))) {
        timer_set(&dispatcher->stop_check, STOP_CHECK_GAP);
        return;
    }
    if (unrecorded > 0)
        log_warn("%zu results could not be recorded; their attempts will show as uncertain",
                 unrecorded);
    dispatcher->stopped(dispatcher->stopped_arg);
}

static struct db *open_pool(const struct dispatcher *dispatcher, struct db_options options)
{
    options.url = dispatcher->config->database_url;
    return db_new(dispatcher->loop, &options);
}

static void open_pools(struct dispatcher *dispatcher)
{
    struct db_options hot = {.connections = 1, .deadline = 5 * SECOND, .fixed_plans = true};

    hot.purpose = "scheduler";
    dispatcher->session.db = open_pool(dispatcher, hot);
    hot.purpose = "settle";
    dispatcher->settler.db = open_pool(dispatcher, hot);
    hot.purpose = "large reads";
    dispatcher->large_reads = open_pool(dispatcher, hot);
    hot.purpose = "reads";
    dispatcher->reads = open_pool(dispatcher, hot);
    dispatcher->chores = open_pool(
        dispatcher, (struct db_options){.purpose = "chores", .connections = 2, .deadline = MINUTE});
}

struct dispatcher *dispatch_new(struct event_base *loop, const struct dispatch_options *options,
                                struct error *err)
{
    const struct config *config = options->config;
    struct net *net = net_new(loop,
                              &(struct net_options){.allow_networks = &config->allow_networks,
                                                    .ca_file = config->ca_file,
                                                    .dns_servers = config->dns_servers,
                                                    .proxy_url = config->proxy_url,
                                                    .tls_groups = config->tls_groups,
                                                    .max_connections = options->max_connections},
                              err);

    if (!net)
        return NULL;

    struct dispatcher *dispatcher = NEW(struct dispatcher);
    dispatcher->loop = loop;
    dispatcher->config = config;
    dispatcher->net = net;
    dispatcher->fingerprinter = fingerprinter_new(loop);
    dispatcher->slot_size = PAYLOAD_BUDGET / options->max_in_flight;
    dispatcher->scheduler.fair.capacity = options->max_in_flight;
    dispatcher->scheduler.reserve = claim_reserve_connection;
    timer_init(&dispatcher->stop_check, loop, check_stopped, dispatcher);
    open_pools(dispatcher);
    session_init(dispatcher);
    lanes_init(dispatcher);
    census_init(dispatcher);
    leases_init(dispatcher);
    stuck_init(dispatcher);
    sweep_init(dispatcher);
    payloads_init(dispatcher);
    settle_init(dispatcher);
    drills_init(dispatcher);
    return dispatcher;
}

void dispatch_start(struct dispatcher *dispatcher)
{
    session_start(dispatcher);
}

void dispatch_wake(struct dispatcher *dispatcher)
{
    session_look_soon(dispatcher);
}

void dispatch_expect(struct dispatcher *dispatcher, const struct payload *payload,
                     unsigned deliveries)
{
    recent_add(&dispatcher->payloads.recent, payload, deliveries);
}

void dispatch_reload(struct dispatcher *dispatcher, struct tls *trust)
{
    net_change_policy(dispatcher->net, trust, &dispatcher->config->allow_networks);
    lanes_reload_all(dispatcher); /* they hold copies of the default limits */
}

void dispatch_stop(struct dispatcher *dispatcher, void (*stopped)(void *arg), void *arg)
{
    dispatcher->stopped = stopped;
    dispatcher->stopped_arg = arg;
    dispatcher->give_up_at = clock_monotonic() + dispatcher->config->lease_margin;
    session_look_soon(dispatcher);
    timer_set(&dispatcher->stop_check, 0);
}

void dispatch_free(struct dispatcher *dispatcher)
{
    if (!dispatcher)
        return;
    /* These go first: their callbacks give back what they hold, and only set timers. */
    fingerprinter_free(dispatcher->fingerprinter);
    db_free(dispatcher->session.db);
    db_free(dispatcher->chores);
    db_free(dispatcher->reads);
    db_free(dispatcher->large_reads);
    db_free(dispatcher->settler.db);
    payloads_free(dispatcher);
    net_free(dispatcher->net);
    attempts_abandon(dispatcher);
    drills_free(dispatcher);
    claims_forget_unseen(dispatcher);
    leases_free(dispatcher);
    lanes_free(dispatcher);
    stuck_free(dispatcher);
    sweep_free(dispatcher);
    census_free(dispatcher);
    settle_free(dispatcher);
    session_free(dispatcher);
    scheduler_free(&dispatcher->scheduler);
    timer_destroy(&dispatcher->stop_check);
    free(dispatcher);
}
