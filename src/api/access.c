#include "api/access.h"

#include <openssl/crypto.h>
#include <strings.h>

#include "api/call.h"
#include "store/keyring.h"

enum {
    READ_PERMISSIONS = PERMIT_READ | PERMIT_READ_GLOBAL,
};

static const unsigned role_permissions[] = {
    [ROLE_ADMIN] = PERMIT_READ | PERMIT_PUBLISH | PERMIT_MANAGE | PERMIT_ADMIN | GLOBAL_PERMISSIONS,
    [ROLE_PUBLISH] = PERMIT_PUBLISH,
    [ROLE_READ] = READ_PERMISSIONS,
    [ROLE_PORTAL] = PERMIT_READ | PERMIT_MANAGE,
};

bool access_role_has(enum role role, enum permission permission)
{
    return (role_permissions[role] | PERMIT_ANY_KEY) & permission;
}

static void identify(struct principal *principal, const struct key_holder *holder)
{
    principal->holder = *holder;
    principal->permissions = role_permissions[holder->role];
    if (holder->read_only)
        principal->permissions &= READ_PERMISSIONS;
    if (holder->tenant[0])
        principal->permissions &= ~(unsigned)GLOBAL_PERMISSIONS;
    principal->permissions |= PERMIT_ANY_KEY;
    /* A key with no tenant has the empty scope, which hides only the reserved one. */
    principal->scope =
        principal->permissions & PERMIT_ADMIN_GLOBAL ? NULL : principal->holder.tenant;
}

static bool check_permission(const struct call *call, struct error *err)
{
    const struct key_holder *holder = &call->principal.holder;
    unsigned needs = call->route->needs;

    if (call->principal.permissions & needs)
        return true;
    if (holder->role == ROLE_PORTAL) {
        return error_set(err, ERROR_FORBIDDEN, "a %sportal link may not do this",
                         holder->read_only ? "read-only " : "");
    }
    if (access_role_has(holder->role, needs))
        return error_set(err, ERROR_FORBIDDEN, "this needs a key that is not bound to a tenant");
    return error_set(err, ERROR_FORBIDDEN, "a key with the role \"%s\" may not do this",
                     role_names[holder->role]);
}

static struct span bearer_key(const struct http_request *request)
{
    struct span header = span_of(http_header(request, "authorization"));
    const size_t scheme_size = strlen("bearer ");

    if (header.size < scheme_size || strncasecmp(header.data, "bearer ", scheme_size) != 0)
        return span_of(NULL);
    return span_trim(span_after(header, scheme_size));
}

/* For a route that must work while the database cannot say whose key this is. */
static bool vouch_offline(struct call *call, const struct key_holder *holder,
                          const struct error *failure)
{
    struct scrapes *scrapes = &call->api->scrapes;
    struct span key = bearer_key(call->request);
    bool admitted = holder ? (call->principal.permissions & call->route->needs) != 0
                           : failure->kind != ERROR_UNAUTHORIZED && scrapes_know_key(scrapes, key);

    scrapes_note_key(scrapes, key, admitted);
    return admitted;
}

static void on_checked(const struct key_holder *holder, const struct error *failure, void *arg)
{
    struct call *call = arg;
    struct error err;

    if (holder)
        identify(&call->principal, holder);
    if ((call->route->offline && vouch_offline(call, holder, failure)) ||
        (holder && check_permission(call, &err)))
        call->on_admitted(call);
    else
        call_fail(call, holder ? &err : failure);
}

static bool is_admin_key(const struct api *api, struct span key)
{
    struct span expected = span_of(api->config->admin_key);

    return expected.data && key.size == expected.size &&
           CRYPTO_memcmp(key.data, expected.data, key.size) == 0;
}

static bool may_be_stored(const struct call *call, struct span key, struct error *err)
{
    if (!key.data)
        return error_set(err, ERROR_UNAUTHORIZED, "send a key, as \"Authorization: Bearer KEY\"");
    if (!key_is_well_formed(key))
        return error_set(err, ERROR_UNAUTHORIZED, "the key is not valid");
    return call_check_ready(call, err);
}

void access_admit(struct call *call, void (*then)(struct call *call))
{
    static const struct key_holder admin = {
        .role = ROLE_ADMIN, .expires_at = NEVER, .name = "admin_key"};
    struct span key = bearer_key(call->request);
    struct error err;

    call->on_admitted = then;
    if (call->route->needs == PERMIT_ANYONE)
        then(call);
    else if (is_admin_key(call->api, key))
        on_checked(&admin, NULL, call);
    else if (may_be_stored(call, key, &err))
        keyring_check(call->api->keyring, key, on_checked, call);
    else
        http_respond_error(call->request, &err);
}

bool access_sees(const struct principal *principal, const char *tenant)
{
    if (!tenant || !principal->scope)
        return true;
    return principal->scope[0] ? strcmp(tenant, principal->scope) == 0
                               : strcmp(tenant, RESERVED_TENANT) != 0;
}

bool access_forbid(struct error *err, const char *field, const char *why)
{
    error_set(err, ERROR_FORBIDDEN, "%s", why);
    return error_in_field(err, field);
}

static bool settle_tenant(const struct principal *principal, json_t *fields, struct error *err)
{
    const char *own = principal->holder.tenant;
    const char *named = json_string_value(json_object_get(fields, "tenant"));

    if (!access_sees(principal, named)) {
        return access_forbid(err, "tenant",
                             own[0] ? "is not the tenant of this key" : "is reserved for alerts");
    }
    /* An endpoint implies its tenant. */
    if (own[0] && !named && !json_is_integer(json_object_get(fields, "endpoint_id")))
        json_object_set_new(fields, "tenant", json_string(own));
    return true;
}

bool access_check_fields(const struct call *call, json_t *fields, struct error *err)
{
    /* A test or a drill with data of the caller's choosing is publishing by another name. */
    if (!(call->principal.permissions & PERMIT_PUBLISH) && json_object_get(fields, "data"))
        return access_forbid(err, "data",
                             "needs a key that may publish; leave it out to send an example");
    return !field_find(call->route->body, span_of("tenant")) ||
           settle_tenant(&call->principal, fields, err);
}
