#include "ops/access.h"

#include "base/parsed.h"
#include "fields/event.h"

enum {
    READ_PERMISSIONS = PERMIT_ANY_KEY | PERMIT_READ | PERMIT_READ_GLOBAL,
};

static const unsigned role_permissions[] = {
    [ROLE_ADMIN] = PERMIT_ANY_KEY | PERMIT_READ | PERMIT_PUBLISH | PERMIT_MANAGE | PERMIT_ADMIN |
                   PERMIT_PULL | GLOBAL_PERMISSIONS,
    [ROLE_PUBLISH] = PERMIT_ANY_KEY | PERMIT_PUBLISH,
    [ROLE_READ] = READ_PERMISSIONS,
    [ROLE_PORTAL] = PERMIT_ANY_KEY | PERMIT_READ | PERMIT_MANAGE,
    [ROLE_PULL] = PERMIT_PULL,
};

bool access_role_has(enum role role, enum permission permission)
{
    return role_permissions[role] & permission;
}

bool access_holder_has(const struct key_holder *holder, enum permission permission)
{
    unsigned permissions = role_permissions[holder->role];

    if (holder->read_only)
        permissions &= READ_PERMISSIONS;
    if (holder->tenant[0])
        permissions &= ~(unsigned)GLOBAL_PERMISSIONS;
    return permissions & permission;
}

bool access_check(const struct key_holder *holder, enum permission permission, struct error *err)
{
    if (access_holder_has(holder, permission))
        return true;
    if (holder->role == ROLE_PORTAL) {
        return error_set(err, ERROR_FORBIDDEN, "a %sportal link may not do this",
                         holder->read_only ? "read-only " : "");
    }
    if (access_role_has(holder->role, permission))
        return error_set(err, ERROR_FORBIDDEN, "this needs a key that is not bound to a tenant");
    return error_set(err, ERROR_FORBIDDEN, "a key with the role \"%s\" may not do this",
                     role_names[holder->role]);
}

const char *access_scope(const struct key_holder *holder)
{
    return access_holder_has(holder, PERMIT_ADMIN_GLOBAL) ? NULL : holder->tenant;
}

bool access_sees(const struct key_holder *holder, const char *tenant)
{
    const char *scope = access_scope(holder);

    if (!tenant || !scope)
        return true;
    return scope[0] ? strcmp(tenant, scope) == 0 : strcmp(tenant, RESERVED_TENANT) != 0;
}

bool access_forbid(struct error *err, const char *field, const char *why)
{
    error_set(err, ERROR_FORBIDDEN, "%s", why);
    return error_in_field(err, field);
}

bool access_settle_tenant(const struct key_holder *holder, json_t *fields, struct error *err)
{
    const char *own = holder->tenant;
    const char *named = parsed_text(fields, "tenant");

    if (!access_sees(holder, named)) {
        return access_forbid(err, "tenant",
                             own[0] ? "is not the tenant of this key" : "is reserved for alerts");
    }
    /* An endpoint implies its tenant. */
    if (own[0] && !named && !json_is_integer(json_object_get(fields, "endpoint_id")))
        json_object_set_new(fields, "tenant", json_string(own));
    return true;
}

/* A test or a drill with data of the caller's choosing is publishing by another name. */
bool access_check_data(const struct key_holder *holder, const json_t *fields, struct error *err)
{
    return access_holder_has(holder, PERMIT_PUBLISH) || !json_object_get(fields, "data") ||
           access_forbid(err, "data",
                         "needs a key that may publish; leave it out to send an example");
}
