#include "policy/turns.h"

#include "base/mem.h"

enum {
    MOST_RESTING = 1024 /* beyond this, the smallest debts are forgotten */
};

struct turn_tenant {
    struct map_entry entry;
    struct heap_node node; /* in `ready` or `resting` */
    struct link link;      /* in `running` */
    char *name;            /* NULL for hookd's own work */
    struct list waiting;
    int64_t weight; /* of the work that waits */
    size_t running;
    int64_t charged;
    int64_t last_cost;
};

static struct turn_tenant *tenant_at(struct heap_node *node)
{
    return node ? CONTAINER_OF(node, struct turn_tenant, node) : NULL;
}

/* No name can hold a NUL, so one stands for hookd's own work. */
static struct span key_of(const char *name)
{
    return name ? span_of(name) : (struct span){"", 1};
}

static void forget(struct turns *turns, struct turn_tenant *tenant)
{
    heap_remove(&tenant->node);
    map_remove(&turns->tenants, &tenant->entry);
    free(tenant->name);
    free(tenant);
}

/* Puts the tenant where its state says that it belongs. */
static void place(struct turns *turns, struct turn_tenant *tenant)
{
    list_remove(&tenant->link);
    if (tenant->running > 0) {
        heap_remove(&tenant->node);
        list_append(&turns->running, &tenant->link);
    } else {
        heap_set(tenant->waiting.first ? &turns->ready : &turns->resting, &tenant->node,
                 tenant->charged);
    }
    for (struct turn_tenant *least;
         (least = tenant_at(heap_top(&turns->resting))) &&
         (least->charged <= turns->level || turns->resting.count > MOST_RESTING);)
        forget(turns, least);
}

void turns_add(struct turns *turns, struct turn *turn, const char *name, int64_t weight)
{
    struct turn_tenant *tenant = MAP_FIND(&turns->tenants, key_of(name), struct turn_tenant, entry);

    if (!tenant) {
        tenant = NEW(struct turn_tenant);
        tenant->name = name ? mem_strdup(name) : NULL;
        map_insert(&turns->tenants, &tenant->entry, key_of(tenant->name));
    }
    *turn = (struct turn){.tenant = tenant, .weight = weight};
    list_append(&tenant->waiting, &turn->link);
    tenant->weight += weight;
    if (tenant->waiting.count == 1) {
        tenant->charged = MAX(tenant->charged, turns->level);
        place(turns, tenant);
    }
}

struct turn *turns_next(const struct turns *turns, size_t free)
{
    const struct turn_tenant *best = tenant_at(heap_top(&turns->ready));

    LIST_EACH (tenant, &turns->running, struct turn_tenant, link) {
        bool may_start = tenant->waiting.first && (!tenant->name || tenant->running < free);

        if (may_start && (!best || tenant->charged < best->charged))
            best = tenant;
    }
    return best && free > 0 ? LIST_ITEM(best->waiting.first, struct turn, link) : NULL;
}

static void leave_line(struct turn *turn)
{
    list_remove(&turn->link);
    turn->tenant->weight -= turn->weight;
}

void turns_start(struct turns *turns, struct turn *turn)
{
    struct turn_tenant *tenant = turn->tenant;

    leave_line(turn);
    turns->level = MAX(turns->level, tenant->charged);
    turn->estimate = tenant->last_cost;
    tenant->charged += turn->estimate;
    tenant->running++;
    place(turns, tenant);
}

void turns_end(struct turns *turns, struct turn *turn, int64_t cost)
{
    struct turn_tenant *tenant = turn->tenant;

    tenant->charged += cost - turn->estimate;
    tenant->last_cost = cost;
    tenant->running--;
    place(turns, tenant);
}

void turns_cancel(struct turns *turns, struct turn *turn)
{
    leave_line(turn);
    if (!turn->tenant->waiting.first)
        place(turns, turn->tenant);
}

static const struct turn_tenant *heavier(const struct turn_tenant *a, const struct turn_tenant *b)
{
    return b->waiting.first && (!a || b->weight > a->weight) ? b : a;
}

struct turn *turns_to_refuse(const struct turns *turns)
{
    const struct turn_tenant *heaviest = NULL;

    for (size_t i = 0; i < turns->ready.count; i++)
        heaviest = heavier(heaviest, tenant_at(turns->ready.nodes[i]));
    LIST_EACH (tenant, &turns->running, struct turn_tenant, link)
        heaviest = heavier(heaviest, tenant);
    return heaviest ? LIST_ITEM(heaviest->waiting.last, struct turn, link) : NULL;
}

void turns_free(struct turns *turns)
{
    assert(turns->ready.count == 0 && turns->running.count == 0);
    MAP_EACH (tenant, &turns->tenants, struct turn_tenant, entry)
        forget(turns, tenant);
    map_free(&turns->tenants);
    heap_free(&turns->ready);
    heap_free(&turns->resting);
}
