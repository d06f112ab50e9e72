#include "dispatch/own/leases.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/timer.h"
#include "policy/receipt.h"

/* A job takes back pulls' leases. One that it has missed is taken back here, this much later. */
#define PULL_GRACE MINUTE

#define CHECK_GAP (100 * MILLISECOND)

/* Each watched claim adds this to the gap, which keeps the checks to a few percent of a core. */
#define GAP_FOR_EACH ((usec)100)

struct watch {
    struct map_entry entry;
    struct claim_key key;
    struct lane *lane; /* held */
    bool asked;        /* in the check under way, and not yet seen in its answer */
};

struct leases {
    struct db *db;
    const struct db_clock *clock;
    struct lanes *lanes;
    struct result_sink results;
    struct map watched;
    usec grace_until; /* monotonic */
    struct timer next_check;
    bool checking;
    struct open_claim_rows still_open;
};

static struct watch *find(const struct leases *leases, const struct claim_key *key)
{
    return MAP_FIND(&leases->watched, MAP_KEY(*key), struct watch, entry);
}

static void start_watching(struct leases *leases, const struct claim_key *key)
{
    if (find(leases, key))
        return;

    struct watch *watch = NEW(struct watch);

    watch->key = *key;
    watch->lane = lane_hold(lanes_get(leases->lanes, key->delivery.endpoint));
    lane_start_inherited(watch->lane);
    map_insert(&leases->watched, &watch->entry, MAP_KEY(watch->key));
}

static void stop_watching(struct leases *leases, struct watch *watch)
{
    map_remove(&leases->watched, &watch->entry);
    lane_finish_inherited(watch->lane);
    lane_release(watch->lane);
    free(watch);
}

static void schedule(struct leases *leases)
{
    if (!leases->checking && leases->watched.count > 0)
        timer_hasten(&leases->next_check, CHECK_GAP + (usec)leases->watched.count * GAP_FOR_EACH);
}

void leases_watch_found(struct leases *leases, struct open_claim_rows *rows, uint64_t shards,
                        uint64_t gained)
{
    usec now = db_clock_now(leases->clock);

    for (struct open_claim claim; open_claim_rows_next(rows, &claim);) {
        int64_t endpoint = claim.key.delivery.endpoint;
        bool inherited =
            shard_set_has(gained, endpoint) || lanes_is_unscanned(leases->lanes, endpoint);
        bool needs_watching = receipt_has_token(claim.key.token)
                                  ? claim.lease_until <= now - PULL_GRACE
                                  : inherited || claim.lease_until <= now;

        if (shard_set_has(shards, endpoint) && needs_watching)
            start_watching(leases, &claim.key);
    }
    schedule(leases);
}

void leases_watch(struct leases *leases, const struct claim_key *key)
{
    start_watching(leases, key);
    schedule(leases);
}

/* A look-up changes nothing at the receiver, so an expired one is simply asked again. */
static void take_back(const struct leases *leases, const struct open_claim *claim)
{
    const struct claim_key *key = &claim->key;
    struct result *result =
        claim->lookup
            ? result_new(RESULT_RELEASED, &key->delivery, key->token)
            : result_new_reaped(&key->delivery, key->token,
                                "the daemon that held this attempt stopped without a result");

    leases->results.add(result, leases->results.arg);
}

static void apply_check(struct leases *leases)
{
    bool grace_is_over = clock_monotonic() >= leases->grace_until;
    size_t taken_back = 0;

    for (struct open_claim claim; open_claim_rows_next(&leases->still_open, &claim);) {
        struct watch *watch = find(leases, &claim.key);

        if (!watch)
            continue;
        watch->asked = false;
        if (leases->results.is_waiting(&claim.key, leases->results.arg)) {
            stop_watching(leases, watch);
        } else if (grace_is_over && claim.lease_until <= db_clock_now(leases->clock)) {
            take_back(leases, &claim);
            stop_watching(leases, watch);
            taken_back++;
        }
    }
    MAP_EACH (watch, &leases->watched, struct watch, entry) {
        if (watch->asked) /* so it has been settled */
            stop_watching(leases, watch);
    }
    if (taken_back > 0)
        log_warn("took back %zu claims whose leases had expired", taken_back);
}

static void on_checked(const struct store_failure *failure, void *arg)
{
    struct leases *leases = arg;

    leases->checking = false;
    if (!failure)
        apply_check(leases);
    schedule(leases);
}

static void check(void *arg)
{
    struct leases *leases = arg;
    size_t count = 0;

    if (leases->watched.count == 0)
        return;

    struct claim_key *keys = mem_zalloc(leases->watched.count, sizeof *keys);
    MAP_EACH (watch, &leases->watched, struct watch, entry) {
        keys[count++] = watch->key;
        watch->asked = true;
    }
    leases->checking = true;
    queue_check_claims(leases->db, keys, count, &leases->still_open, on_checked, leases);
    free(keys);
}

void leases_forget(struct leases *leases, uint64_t shards)
{
    MAP_EACH (watch, &leases->watched, struct watch, entry) {
        if (shard_set_has(shards, watch->key.delivery.endpoint))
            stop_watching(leases, watch);
    }
}

void leases_give_grace(struct leases *leases, usec how_long)
{
    leases->grace_until = clock_monotonic() + how_long;
}

struct leases *leases_new(struct event_base *loop, struct db *db, const struct db_clock *clock,
                          struct lanes *lanes, struct result_sink results)
{
    struct leases *leases = NEW(struct leases);

    *leases = (struct leases){.db = db, .clock = clock, .lanes = lanes, .results = results};
    timer_init(&leases->next_check, loop, check, leases);
    return leases;
}

void leases_free(struct leases *leases)
{
    leases_forget(leases, UINT64_MAX);
    map_free(&leases->watched);
    timer_destroy(&leases->next_check);
    free(leases);
}
