/* access.h: what the holder of a key may do, and whose data they see. ops_run() applies these
 * rules.
 *
 * A tenant that a call names is checked here. An object that it names by id, and every row of a
 * list, is checked by hookd.visible() in the query, against the scope that is given here. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "policy/key.h"

/* An operation needs one of these, and a caller has a set of them. */
enum permission {
    PERMIT_ANYONE = 0,
    PERMIT_ANY_KEY = 1 << 0, /* but a pull key */
    PERMIT_READ = 1 << 1,
    PERMIT_PUBLISH = 1 << 2,
    PERMIT_MANAGE = 1 << 3, /* endpoints, their secrets and their deliveries */
    PERMIT_ADMIN = 1 << 4,  /* tenants, keys, the audit trail, and erasing */
    /* For what belongs to no one tenant. A key that has a tenant never has these. */
    PERMIT_READ_GLOBAL = 1 << 5,
    PERMIT_ADMIN_GLOBAL = 1 << 6,
    /* A pull shows the endpoint's headers unmasked, so a portal link lacks this. */
    PERMIT_PULL = 1 << 7,
};

enum {
    GLOBAL_PERMISSIONS = PERMIT_READ_GLOBAL | PERMIT_ADMIN_GLOBAL
};

/* Whether any key of this role has the permission. */
bool access_role_has(enum role role, enum permission permission);

bool access_holder_has(const struct key_holder *holder, enum permission permission);

/* The same, with a 403 that says why not. */
bool access_check(const struct key_holder *holder, enum permission permission,
                  struct error *err) MUST_CHECK;

/* As hookd.visible() takes it: the holder's tenant, "" for every tenant but the reserved one, or
 * NULL for every tenant. */
const char *access_scope(const struct key_holder *holder);

/* The twin of hookd.visible(). True if `tenant` is NULL. */
bool access_sees(const struct key_holder *holder, const char *tenant);

/* Refuses a member "data" from a holder who may not publish. */
bool access_check_data(const struct key_holder *holder, const json_t *fields,
                       struct error *err) MUST_CHECK;

/* Refuses a member "tenant" that the holder does not see. If there is none, sets the holder's own.
 */
bool access_settle_tenant(const struct key_holder *holder, json_t *fields,
                          struct error *err) MUST_CHECK;

/* Sets a 403 about one field, and returns false. */
bool access_forbid(struct error *err, const char *field, const char *why);
