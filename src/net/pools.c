#include "net/pools.h"

#include "base/map.h"
#include "base/mem.h"
#include "base/timer.h"

struct pools {
    struct pool_context context;
    const struct network_list *allow_networks;
    struct map origins;
    uint64_t period; /* of reservations; a new one ends them all without a visit to each origin */
    struct list unused; /* pools with no transfer, the longest unused first */
    struct list slack;  /* pools with transfers and with idle connections */
    unsigned claimed;   /* sockets that are open, or that transfers are about to open */
    struct timer expiry;
};

enum shelf {
    SHELF_WARM, /* has an idle connection */
    SHELF_ROOMY,
    SHELF_FULL,
    SHELF_COUNT
};

/* An origin as one identity reaches it. Lasts as long as it has a pool. */
struct origin {
    struct map_entry entry;
    char *name, *key;
    struct identity *identity; /* held, or NULL */
    struct route route;
    struct list shelves[SHELF_COUNT];
    unsigned idle;
    unsigned reserved; /* of the idle; counts only while `reserved_in` is the current period */
    uint64_t reserved_in;
};

static struct pools *owner_of(const struct pool *pool)
{
    return CONTAINER_OF(pool->context, struct pools, context);
}

/* Brings the totals and the lists in line with the pool's counts. */
static void refile(struct pool *pool)
{
    struct pools *pools = owner_of(pool);
    unsigned claim = MAX((unsigned)pool->sockets.count, pool->busy);
    unsigned idle = claim - pool->busy;

    if (pool->origin) {
        enum shelf shelf = idle ? SHELF_WARM : pool->busy < POOL_SIZE ? SHELF_ROOMY : SHELF_FULL;

        list_move(&pool->origin->shelves[shelf], &pool->in_origin);
        pool->origin->idle += idle - pool->counted_idle;
    }
    pools->claimed += claim - pool->counted_claim;
    pool->counted_idle = idle;
    pool->counted_claim = claim;

    if (pool->busy > 0 && idle > 0)
        list_move(&pools->slack, &pool->in_pools);
    else if (pool->busy > 0)
        list_remove(&pool->in_pools);
}

/* No new transfer will come to it, and it closes as soon as it has none. */
static void retire(struct pool *pool)
{
    if (pool->origin)
        pool->origin->idle -= pool->counted_idle;
    pool->origin = NULL;
    list_remove(&pool->in_origin);
    if (pool->busy == 0) {
        list_remove(&pool->in_pools);
        pool_free(pool);
    }
}

static void forget_if_empty(struct pools *pools, struct origin *origin)
{
    for (int shelf = 0; shelf < SHELF_COUNT; shelf++) {
        if (origin->shelves[shelf].first)
            return;
    }
    map_remove(&pools->origins, &origin->entry);
    route_free(&origin->route);
    identity_release(origin->identity);
    free(origin->name);
    free(origin->key);
    free(origin);
}

static struct pool *longest_unused(const struct pools *pools)
{
    return LIST_ITEM(pools->unused.first, struct pool, in_pools);
}

static void close_longest_unused(struct pools *pools)
{
    struct pool *pool = LIST_TAKE(&pools->unused, struct pool, in_pools);
    struct origin *origin = pool->origin;

    retire(pool);
    forget_if_empty(pools, origin);
}

static void on_expiry(void *arg)
{
    struct pools *pools = arg;
    usec cutoff = clock_monotonic() - POOL_IDLE_LIMIT;

    while (pools->unused.first && longest_unused(pools)->unused_since <= cutoff)
        close_longest_unused(pools);
    if (pools->unused.first)
        timer_set(&pools->expiry, longest_unused(pools)->unused_since - cutoff);
}

/* Even without a connection it is worth keeping, for its TLS sessions. */
static void set_aside(struct pool *pool)
{
    struct pools *pools = owner_of(pool);

    pool->unused_since = clock_monotonic();
    list_move(&pools->unused, &pool->in_pools);
    if (!timer_is_set(&pools->expiry))
        timer_set(&pools->expiry, POOL_IDLE_LIMIT);
    if (pools->unused.count > pools->context.max_sockets)
        close_longest_unused(pools);
}

bool pools_shed(struct pools *pools)
{
    if (pools->unused.first) {
        close_longest_unused(pools);
        return true;
    }
    /* A pool may only seem to have slack, while it races two addresses for one transfer. */
    for (struct pool *pool; (pool = LIST_TAKE(&pools->slack, struct pool, in_pools));) {
        if (pool_close_one(pool))
            return true;
    }
    return false;
}

/* A little is kept free if it can be, for the second socket of a race between IPv6 and IPv4. */
static bool make_room(struct pools *pools)
{
    unsigned budget = pools->context.max_sockets;

    while (pools->claimed > budget - budget / 16 && pools_shed(pools))
        continue;
    return pools->claimed <= budget;
}

/* No origin has a space in its name. */
static char *key_of(const char *origin_name, const char *identity)
{
    return identity ? mem_printf("%s %s", origin_name, identity) : mem_strdup(origin_name);
}

static struct origin *find_origin(const struct pools *pools, const char *origin_name,
                                  const char *identity)
{
    char *key = identity ? key_of(origin_name, identity) : NULL;
    struct origin *origin =
        MAP_FIND(&pools->origins, span_of(key ? key : origin_name), struct origin, entry);

    free(key);
    return origin;
}

static struct origin *find_or_add_origin(struct pools *pools, const char *origin_name,
                                         struct identity *identity)
{
    struct origin *origin = find_origin(pools, origin_name, identity_name(identity));

    if (!origin) {
        origin = NEW(struct origin);
        origin->name = mem_strdup(origin_name);
        origin->key = key_of(origin_name, identity_name(identity));
        origin->identity = identity_hold(identity);
        map_insert(&pools->origins, &origin->entry, span_of(origin->key));
    }
    return origin;
}

static void retire_strays(struct origin *origin)
{
    for (int shelf = 0; shelf < SHELF_COUNT; shelf++) {
        LIST_EACH (pool, &origin->shelves[shelf], struct pool, in_origin) {
            if (origin->route.allowed.count == 0 || !route_covers(&origin->route, &pool->peers))
                retire(pool);
        }
    }
}

void pools_retire_all(struct pools *pools)
{
    MAP_EACH (origin, &pools->origins, struct origin, entry) {
        origin->route.allowed.count = 0; /* which makes every pool a stray */
        retire_strays(origin);
        forget_if_empty(pools, origin);
    }
}

static struct pool *add_pool(struct pools *pools, struct origin *origin)
{
    const struct route *route = &origin->route;
    const char *address = route->allowed.items[route->turn % route->allowed.count].text;
    struct pool *pool = pool_new(&pools->context, origin->name, address);

    pool->origin = origin;
    pool->turn = route->turn;
    refile(pool);
    return pool;
}

/* The one used last, so that pools which are no longer needed fall out of use. */
static struct pool *choose_pool(struct pools *pools, struct origin *origin)
{
    for (int shelf = 0; shelf < SHELF_FULL; shelf++) {
        if (origin->shelves[shelf].last)
            return LIST_ITEM(origin->shelves[shelf].last, struct pool, in_origin);
    }
    return add_pool(pools, origin);
}

enum pools_answer pools_acquire(struct pools *pools, const char *origin_name,
                                struct identity *identity, const struct ip_list *resolved,
                                struct place *out)
{
    struct origin *origin = find_or_add_origin(pools, origin_name, identity);

    if (route_update(&origin->route, resolved, pools->allow_networks))
        retire_strays(origin);
    if (origin->route.allowed.count == 0) {
        forget_if_empty(pools, origin);
        return POOLS_BLOCKED;
    }

    struct pool *pool = choose_pool(pools, origin);
    bool needs_socket = pool->busy >= pool->sockets.count;

    pool->busy++;
    refile(pool);
    if (needs_socket && !make_room(pools)) {
        pools_release(pool);
        return POOLS_FULL;
    }
    *out = (struct place){pool, &origin->route};
    return POOLS_GRANTED;
}

void pools_release(struct pool *pool)
{
    pool->busy--;
    refile(pool);
    if (pool->busy > 0)
        return;
    if (pool->origin)
        set_aside(pool);
    else
        retire(pool);
}

void pools_pass_over(struct pool *pool, size_t turn)
{
    struct origin *origin = pool->origin;

    if (!origin || origin->route.allowed.count < 2)
        return;
    origin->route.turn = turn + 1;
    /* A pool's tunnels all lead to one address. Its successor keeps the origin, and so the turn. */
    if (pool->tunnel) {
        retire(pool);
        set_aside(add_pool(owner_of(pool), origin));
    }
}

static unsigned reserved_at(const struct pools *pools, const struct origin *origin)
{
    return origin->reserved_in == pools->period ? origin->reserved : 0;
}

unsigned pools_idle_connections(const struct pools *pools, const char *origin_name)
{
    struct origin *origin = find_origin(pools, origin_name, NULL);

    return origin ? origin->idle - MIN(origin->idle, reserved_at(pools, origin)) : 0;
}

bool pools_reserve(struct pools *pools, const char *origin_name, const char *identity)
{
    struct origin *origin = find_origin(pools, origin_name, identity);

    if (!origin || reserved_at(pools, origin) >= origin->idle)
        return false;
    origin->reserved = reserved_at(pools, origin) + 1;
    origin->reserved_in = pools->period;
    return true;
}

void pools_forget_reservations(struct pools *pools)
{
    pools->period++;
}

struct pools *pools_new(struct event_base *loop, struct driver *driver, const struct tls *tls,
                        const struct proxy *proxy, const struct network_list *allow_networks,
                        unsigned max_connections)
{
    struct pools *pools = NEW(struct pools);

    assert(max_connections > 0);
    pools->context = (struct pool_context){
        .driver = driver,
        .tls = tls,
        .proxy = proxy,
        .closer = mem_check(curl_multi_init()),
        .max_sockets = max_connections,
        .sockets_changed = refile,
    };
    pools->allow_networks = allow_networks;
    timer_init(&pools->expiry, loop, on_expiry, pools);
    return pools;
}

void pools_close(struct pools *pools)
{
    if (!pools)
        return;
    while (pools->unused.first)
        close_longest_unused(pools);
    curl_multi_cleanup(pools->context.closer);
}

void pools_free(struct pools *pools)
{
    if (!pools)
        return;
    assert(pools->origins.count == 0);
    map_free(&pools->origins);
    timer_destroy(&pools->expiry);
    free(pools);
}
