/* route.h: the addresses by which a host may be reached. Zeroed has none. */
#pragma once

#include "base/resolver.h"
#include "policy/address.h"

struct route {
    struct ip_list resolved;
    struct ip_list allowed; /* those of `resolved` that pass the guard */
    size_t turn;            /* picks one of `allowed` where only one can be named */
};

void route_free(struct route *route);

/* Returns whether anything changed, and is quick when nothing did. */
bool route_update(struct route *route, const struct ip_list *resolved,
                  const struct network_list *allow_networks);

/* Whether all of `addresses` are still allowed. */
bool route_covers(const struct route *route, const struct ip_list *addresses);

/* Adds an address to a list that lacks it. */
void route_note(struct ip_list *list, const char *address);
