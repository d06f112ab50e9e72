/* access.h: who is calling, what they may do, and whose data they see.
 *
 * A tenant that a request names is checked here. An object that it names by id, and every row of a
 * list, is checked by hookd.visible() in the query, against the scope that is set here. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "policy/key.h"

#define RESERVED_TENANT "hookd"

struct call;

/* A route needs one of these, and a caller has a set of them. */
enum permission {
    PERMIT_ANYONE = 0,
    PERMIT_ANY_KEY = 1 << 0,
    PERMIT_READ = 1 << 1,
    PERMIT_PUBLISH = 1 << 2,
    PERMIT_MANAGE = 1 << 3, /* endpoints, their secrets and their deliveries */
    PERMIT_ADMIN = 1 << 4,  /* tenants, keys, the audit trail, and erasing */
    /* For what belongs to no one tenant. A key that has a tenant never has these. */
    PERMIT_READ_GLOBAL = 1 << 5,
    PERMIT_ADMIN_GLOBAL = 1 << 6,
};

enum {
    GLOBAL_PERMISSIONS = PERMIT_READ_GLOBAL | PERMIT_ADMIN_GLOBAL
};

struct principal {
    struct key_holder holder;
    unsigned permissions;
    const char *scope; /* as hookd.visible() takes it */
};

/* Finds the caller, and checks them against the route. Now or later, it either answers the call
 * with a refusal or runs `then`. */
void access_admit(struct call *call, void (*then)(struct call *call));

/* Whether any key of this role has the permission. */
bool access_role_has(enum role role, enum permission permission);

/* The twin of hookd.visible(). True for NULL. */
bool access_sees(const struct principal *principal, const char *tenant);

/* Checks the fields of a body or of one item in it, and fills in the caller's own tenant. */
bool access_check_fields(const struct call *call, json_t *fields, struct error *err) MUST_CHECK;

/* Sets a 403 about one field, and returns false. */
bool access_forbid(struct error *err, const char *field, const char *why);
