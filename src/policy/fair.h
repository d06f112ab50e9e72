/* fair.h: who gets the next slot, when slots are scarce. No I/O.
 *
 * Tenants take turns, then a tenant's endpoints; whoever holds least goes first. Two rules keep
 * room for those who come later. Endpoints of one standing and worse may together hold only a share
 * of the slots. And a tenant takes a slot only while it holds less than four times what is left.
 *
 * Endpoints that also need a new connection wait in lines of their own, under the same rules. Those
 * lines cost nothing while no connection may be opened. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "base/heap.h"
#include "base/map.h"

/* Best first. */
enum standing {
    STANDING_ANSWERING, /* has answered just now */
    STANDING_QUIET,     /* has answered, some time ago */
    STANDING_UNTRIED,
    STANDING_FAILING,
    STANDINGS,
};

/* Each standing has a line for each of the first two. */
enum want {
    WANT_CONNECTION, /* and a slot */
    WANT_SLOT,
    WANT_NOTHING,
};

enum {
    FAIR_LINES_OF_A_STANDING = WANT_NOTHING,
    FAIR_LINES = FAIR_LINES_OF_A_STANDING * STANDINGS
};

/* Zeroed but for `capacity`. */
struct fair {
    unsigned capacity;
    unsigned held[STANDINGS]; /* by endpoints of this standing or worse */
    struct heap turns[FAIR_LINES];
    struct map tenants;
};

/* One endpoint. Zeroed until it joins. */
struct fair_member {
    struct fair_tenant *tenant;
    enum standing standing;
    unsigned held;
    struct heap_node turn;
};

/* After every member has left. */
void fair_free(struct fair *fair);

void fair_join(struct fair *fair, struct fair_member *member, const char *tenant);

/* The member must hold nothing. Does nothing if it never joined. */
void fair_leave(struct fair *fair, struct fair_member *member);

/* Says all about a member: its standing, the slots it holds, and what it wants. */
void fair_set(struct fair *fair, struct fair_member *member, enum standing standing, unsigned held,
              enum want want);

/* The member to be given a slot; NULL if none wants one, or none may have one. A member that wants
 * a connection is considered only if its standing is better than `cannot_connect`. */
struct fair_member *fair_next(struct fair *fair, enum standing cannot_connect);

bool fair_has_slot_for(const struct fair *fair, const struct fair_member *member);

/* Whether the member could have a slot if the shares included their reserve. The caller decides
 * who gets that. */
bool fair_has_reserve_for(const struct fair *fair, const struct fair_member *member);

/* When the member's tenant last had a turn that cost the loop much; 0 if never. */
usec fair_last_dear_turn(const struct fair_member *member);
void fair_note_dear_turn(struct fair_member *member, usec now);
