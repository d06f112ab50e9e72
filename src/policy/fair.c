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

/* The lines are numbered in the order in which they win a tie. */
static int line_for(enum standing standing, enum want want)
{
    return (int)(standing * FAIR_LINES_OF_A_STANDING + want);
}

static enum standing standing_of_line(int line)
{
    return (enum standing)(line / FAIR_LINES_OF_A_STANDING);
}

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

    if (want == WANT_NOTHING)
        heap_remove(&member->turn);
    else
        line_up(&tenant->queues[line_for(standing, want)].wanting, &member->turn, true, held);
    for (enum standing i = 0; i < STANDINGS; i++) {
        unsigned before = i <= member->standing ? member->held : 0;
        unsigned after = i <= standing ? held : 0;

        fair->held[i] += after - before;
        tenant->held[i] += after - before;
    }
    for (int line = 0; line < FAIR_LINES; line++) {
        struct queue *queue = &tenant->queues[line];

        line_up(&fair->turns[line], &queue->turn, queue->wanting.count > 0,
                tenant->held[standing_of_line(line)]);
    }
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

/* The first in one line, if it may have a slot. */
static struct queue *first_in_line(struct fair *fair, int line)
{
    if (fair->turns[line].count == 0)
        return NULL;

    enum standing standing = standing_of_line(line);
    int64_t most = (int64_t)HOG_FACTOR * room_for(fair, standing, share);

    for (struct heap_node *top; (top = heap_top(&fair->turns[line])) && top->key < most;) {
        struct queue *queue = CONTAINER_OF(top, struct queue, turn);

        if (may_take(fair, queue->tenant, standing, share))
            return queue;
        /* It holds too much through its other endpoints, and lines up again when that changes. */
        heap_remove(top);
    }
    return NULL;
}

struct fair_member *fair_next(struct fair *fair, enum standing cannot_connect)
{
    struct fair_member *best = NULL;

    for (int line = 0; line < FAIR_LINES; line++) {
        enum standing standing = standing_of_line(line);
        bool closed = standing >= cannot_connect && line == line_for(standing, WANT_CONNECTION);
        struct queue *queue = closed ? NULL : first_in_line(fair, line);

        if (!queue)
            continue;

        struct fair_member *member =
            CONTAINER_OF(heap_top(&queue->wanting), struct fair_member, turn);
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
