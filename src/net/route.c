#include "net/route.h"

#include <stdio.h>

#include "base/mem.h"

static bool includes(const struct ip_list *list, const char *address)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].text, address) == 0)
            return true;
    }
    return false;
}

void route_note(struct ip_list *list, const char *address)
{
    if (includes(list, address))
        return;
    list->items = mem_resize(list->items, list->count + 1, sizeof *list->items);
    snprintf(list->items[list->count++].text, sizeof list->items->text, "%s", address);
}

void route_free(struct route *route)
{
    free(route->resolved.items);
    free(route->allowed.items);
    *route = (struct route){0};
}

static struct span bytes_of(const struct ip_list *list)
{
    return (struct span){(const char *)list->items, list->count * sizeof *list->items};
}

bool route_update(struct route *route, const struct ip_list *resolved,
                  const struct network_list *allow_networks)
{
    struct span bytes = bytes_of(resolved);

    if (span_equal(bytes, bytes_of(&route->resolved)))
        return false;
    free(route->resolved.items);
    route->allowed.count = 0;
    route->turn = 0;
    route->resolved = (struct ip_list){(void *)mem_copy(bytes.data, bytes.size), resolved->count};
    for (size_t i = 0; i < resolved->count; i++) {
        if (address_text_is_allowed(resolved->items[i].text, allow_networks))
            route_note(&route->allowed, resolved->items[i].text);
    }
    return true;
}

bool route_covers(const struct route *route, const struct ip_list *addresses)
{
    for (size_t i = 0; i < addresses->count; i++) {
        if (!includes(&route->allowed, addresses->items[i].text))
            return false;
    }
    return true;
}

static bool is_ipv6(const struct ip_text *address)
{
    return strchr(address->text, ':') != NULL;
}

static size_t pick_of_family(const struct ip_list *all, bool ipv6, size_t turn,
                             struct ip_list *pair)
{
    size_t count = 0;
    size_t seen = 0;

    for (size_t i = 0; i < all->count; i++)
        count += is_ipv6(&all->items[i]) == ipv6;
    for (size_t i = 0; count > 0 && i < all->count; i++) {
        if (is_ipv6(&all->items[i]) == ipv6 && seen++ == turn % count)
            pair->items[pair->count++] = all->items[i];
    }
    return count;
}

size_t route_pick(const struct route *route, size_t turn, struct ip_list *pair)
{
    pair->count = 0;

    size_t ipv6 = pick_of_family(&route->allowed, true, turn, pair);
    size_t ipv4 = pick_of_family(&route->allowed, false, turn, pair);
    return MAX(ipv6, ipv4);
}
