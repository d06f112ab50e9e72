#include "policy/fair.h"

#include <assert.h>

#include "base/mem.h"

enum {
    HOG_FACTOR = 4
};

/* The percentage of slots that a standing and those below it may hold. */
static const unsigned share[STANDINGS] = {100, 90, 75, 50};
static const unsigned share_with_reserve[STANDINGS] = {100, 95, 85, 50};

struct fair_tenant {
    struct map_entry entry;
    char *name;
    usec last_dear_turn;
    unsigned members;
    unsigned held[STANDINGS]; /* as in struct fair */
    struct queue {
        struct heap wanting;
        struct heap_node turn;
        struct fair_tenant *tenant;
    } queues[FAIR_LINES];
};

void fair_free(struct fair *fair)
{
    assert(fair->tenants.count == 0);
    for (int i = 0; i < FAIR_LINES; i++)
        heap_free(&fair->turns[i]);
    map_free(&fair->tenants);
}

void fair_join(struct fair *fair, struct fair_member *member, const char *tenant)
{
    struct fair_tenant *found =
        MAP_FIND(&fair->tenants, span_of(tenant), struct fair_tenant, entry);

    if (!found) {
        found = NEW(struct fair_tenant);
        found->name = mem_strdup(tenant);
        for (int i = 0; i < FAIR_LINES; i++)
            found->queues[i].tenant = found;
        map_insert(&fair->tenants, &found->entry, span_of(found->name));
    }
    found->members++;
    *member = (struct fair_member){.tenant = found};
}

void fair_leave(struct fair *fair, struct fair_member *member)
{
    struct fair_tenant *tenant = member->tenant;

    if (!tenant)
        return;
    assert(member->held == 0);
    fair_set(fair, member, member->standing, 0, WANT_NOTHING);
    member->tenant = NULL;
    if (--tenant->members > 0)
        return;
    for (int i = 0; i < FAIR_LINES; i++)
        heap_free(&tenant->queues[i].wanting);
    map_remove(&fair->tenants, &tenant->entry);
    free(tenant->name);
    free(tenant);
}

/* Keeps its place in line unless its key has changed. */
static void line_up(struct heap *heap, struct heap_node *node, bool wants, unsigned held)
{
    if (!wants)
        heap_remove(node);
    else if (node->heap != heap || node->key != held)
        heap_set(heap, node, held);
}

void fair_set(struct fair *fair, struct fair_member *member, enum standing standing, unsigned held,
              enum want want)
{
    struct fair_tenant *tenant = member->tenant;
    struct queue *unconnected = &tenant->queues[FAIR_CONNECTION_LINE];
    struct queue *own = want == WANT_CONNECTION ? unconnected : &tenant->queues[standing];

    line_up(&own->wanting, &member->turn, want != WANT_NOTHING, held);
    for (enum standing i = 0; i < STANDINGS; i++) {
        unsigned before = i <= member->standing ? member->held : 0;
        unsigned after = i <= standing ? held : 0;
        struct queue *queue = &tenant->queues[i];

        fair->held[i] += after - before;
        tenant->held[i] += after - before;
        line_up(&fair->turns[i], &queue->turn, queue->wanting.count > 0, tenant->held[i]);
    }
    line_up(&fair->turns[FAIR_CONNECTION_LINE], &unconnected->turn, unconnected->wanting.count > 0,
            tenant->held[STANDING_ANSWERING]);
    member->standing = standing;
    member->held = held;
}

static unsigned room_for(const struct fair *fair, enum standing standing, const unsigned *shares)
{
    unsigned room = fair->capacity;

    for (enum standing i = 0; i <= standing; i++) {
        unsigned limit = MAX((unsigned)((uint64_t)fair->capacity * shares[i] / 100), 1);

        room = MIN(room, limit - MIN(limit, fair->held[i]));
    }
    return room;
}

/* A slot counts towards the share of its own standing and of every better one. */
static bool may_take(const struct fair *fair, const struct fair_tenant *tenant,
                     enum standing standing, const unsigned *shares)
{
    for (enum standing i = 0; i <= standing; i++) {
        if (tenant->held[i] >= (uint64_t)HOG_FACTOR * room_for(fair, i, shares))
            return false;
    }
    return true;
}

/* The first in line of one standing, if it may have a slot. */
static struct queue *first_in_line(struct fair *fair, enum standing standing)
{
    int64_t most = (int64_t)HOG_FACTOR * room_for(fair, standing, share);

    for (struct heap_node *top; (top = heap_top(&fair->turns[standing])) && top->key < most;) {
        struct queue *queue = CONTAINER_OF(top, struct queue, turn);

        if (may_take(fair, queue->tenant, standing, share))
            return queue;
        /* It holds too much through its other endpoints, and lines up again when that changes. */
        heap_remove(top);
    }
    return NULL;
}

static struct fair_member *first_of(const struct queue *queue)
{
    return CONTAINER_OF(heap_top(&queue->wanting), struct fair_member, turn);
}

struct fair_member *fair_next(struct fair *fair, bool may_connect)
{
    struct heap_node *unconnected = heap_top(&fair->turns[FAIR_CONNECTION_LINE]);
    /* It wins a tie, since it has been passed over before. */
    struct fair_member *best =
        may_connect && unconnected ? first_of(CONTAINER_OF(unconnected, struct queue, turn)) : NULL;

    for (enum standing i = 0; i < STANDINGS; i++) {
        struct queue *queue = first_in_line(fair, i);

        if (!queue)
            continue;

        struct fair_member *member = first_of(queue);
        unsigned tenant_holds = member->tenant->held[STANDING_ANSWERING];
        if (!best || tenant_holds < best->tenant->held[STANDING_ANSWERING] ||
            (tenant_holds == best->tenant->held[STANDING_ANSWERING] && member->held < best->held))
            best = member;
    }
    return best;
}

bool fair_has_slot_for(const struct fair *fair, const struct fair_member *member)
{
    return may_take(fair, member->tenant, member->standing, share);
}

bool fair_has_reserve_for(const struct fair *fair, const struct fair_member *member)
{
    return may_take(fair, member->tenant, member->standing, share_with_reserve);
}

usec fair_last_dear_turn(const struct fair_member *member)
{
    return member->tenant->last_dear_turn;
}

void fair_note_dear_turn(struct fair_member *member, usec now)
{
    member->tenant->last_dear_turn = now;
}
