#include "ops/portal.h"

#include "base/mem.h"
#include "base/parsed.h"
#include "base/url.h"
#include "fields/endpoint.h"
#include "fields/secret.h"
#include "ops/access.h"
#include "policy/headers.h"

static bool is_locked(const struct portal_request *request, const char *name)
{
    const json_t *locked = json_object_get(request->stored, "locked");

    for (size_t i = 0; i < json_array_size(locked); i++) {
        if (strcmp(json_string_value(json_array_get(locked, i)), name) == 0)
            return true;
    }
    return false;
}

/* A client may respell free JSON when it sends an endpoint back. */
static bool same_json_text(const json_t *one, const json_t *other)
{
    json_t *a = json_loads(json_string_value(one), 0, NULL);
    json_t *b = json_loads(json_string_value(other), 0, NULL);
    bool same = json_equal(a, b);

    json_decref(a);
    json_decref(b);
    return same;
}

static bool changes_column(const struct portal_request *request, const json_t *changes,
                           const char *name)
{
    const struct field *field = field_find(endpoint_fields, span_of(name));
    const json_t *after = json_object_get(changes, name);
    const json_t *stored = json_object_get(request->stored, name);
    json_t *by_default = field_default_new(field);
    bool same = !after ||
                json_equal(after, stored && !json_is_null(stored) ? stored : by_default) ||
                (field->kind == FIELD_JSON && same_json_text(after, stored));

    json_decref(by_default);
    return !same;
}

/* `changes` are the columns to store, so this also sees what one field does to another. A new
 * scheme makes another use of the secret, and a custom format is part of its scheme. */
static bool changes_field(const struct portal_request *request, const json_t *changes,
                          const struct field *field)
{
    const char *companion = strcmp(field->name, "secret") == 0      ? "signature"
                            : strcmp(field->name, "signature") == 0 ? "signature_format"
                                                                    : field->credentials;

    return changes_column(request, changes, field->name) ||
           (companion && changes_column(request, changes, companion));
}

static bool check_unchanged(const struct portal_request *request, const json_t *changes,
                            struct error *err)
{
    FIELD_EACH (field, endpoint_fields) {
        bool fixed = field->portal == PORTAL_MAY_NOT_CHANGE;

        if ((fixed || is_locked(request, field->name)) && changes_field(request, changes, field)) {
            return access_forbid(err, field->name,
                                 fixed ? "a portal link may not change it"
                                       : "is locked, so a portal link may not change it");
        }
    }
    return true;
}

static bool same_host(const json_t *one, const json_t *other)
{
    struct url a = {0};
    struct url b = {0};
    struct error ignored;
    bool same = json_is_string(other) && url_parse(&a, span_of(json_string_value(one)), &ignored) &&
                url_parse(&b, span_of(json_string_value(other)), &ignored) &&
                strcmp(a.host, b.host) == 0;

    url_free(&a);
    url_free(&b);
    return same;
}

static bool is_stored_host(const struct portal_request *request, const json_t *url)
{
    FIELD_EACH (field, endpoint_fields) {
        if (field->credentials && same_host(url, json_object_get(request->stored, field->name)))
            return true;
    }
    return false;
}

/* A value such as "{type}" hides nothing. */
static bool is_only_placeholders(const struct portal_request *request, const json_t *sealed)
{
    struct error ignored;
    struct buf rest = {0};
    char *value =
        vault_open(&request->config->encryption_key, parsed_text(request->stored, "tenant"),
                   json_string_value(sealed), &ignored);

    if (!value)
        return false;
    header_expand(&rest, value, &(struct header_values){.fill_all = true});

    bool nothing_else = rest.size == 0;
    mem_free_secret(buf_take(&rest));
    mem_free_secret(value);
    return nothing_else;
}

/* Names a header whose stored value the request keeps, or is NULL. */
static const char *kept_header(const struct portal_request *request, const json_t *changes)
{
    const json_t *given = json_object_get(request->given, "headers");
    const char *name;
    json_t *sealed;

    json_object_foreach (json_object_get(given ? changes : request->stored, "headers"), name,
                         sealed) {
        const char *value = parsed_text(given, name);

        if ((!value || strcmp(value, FIELD_MASK) == 0) && !is_only_placeholders(request, sealed))
            return name;
    }
    return NULL;
}

static bool check_move(const struct portal_request *request, const json_t *changes,
                       const char *column, const char *credentials, struct error *err)
{
    const json_t *url = json_object_get(changes, column);

    if (!json_is_string(url) || same_host(url, json_object_get(request->stored, column)))
        return true;
    if (!json_object_get(changes, credentials))
        return access_forbid(err, column,
                             "a portal link may not take masked credentials to another host: "
                             "give them again, or leave them out");

    /* Headers go to each of an endpoint's URLs, so each of their hosts has them already. */
    if (is_stored_host(request, url))
        return true;

    const char *header = kept_header(request, changes);
    if (!header)
        return true;
    error_set(err, ERROR_FORBIDDEN,
              "a portal link may not take the masked value of %s to another host: give it again, "
              "or remove it",
              header);
    return error_in_field(err, "headers");
}

/* Whether the request leaves in place a secret member that its sender may never have seen. */
static bool keeps_secret(const struct portal_request *request, const char *name, const char *member)
{
    const json_t *given = json_object_get(request->given, name);

    if (!given)
        return json_object_get(json_object_get(request->stored, name), member) != NULL;
    return span_is(span_trim(span_of(parsed_text(given, member))), FIELD_MASK);
}

static bool adds_receiving_host(const struct portal_request *request, const json_t *changes)
{
    FIELD_EACH (field, endpoint_fields) {
        const json_t *url = field->credentials ? json_object_get(changes, field->name) : NULL;

        if (json_is_string(url) && !is_stored_host(request, url))
            return true;
    }
    return false;
}

static const json_t *token_url_in(const json_t *columns)
{
    return json_object_get(json_object_get(columns, "oauth2"), "token_url");
}

/* The client's secret goes to the token server, and its tokens to each of the endpoint's URLs. The
 * certificate is shown to all of them. */
static bool check_gateway_move(const struct portal_request *request, const json_t *changes,
                               struct error *err)
{
    const json_t *token_url = token_url_in(changes);

    if (!adds_receiving_host(request, changes) &&
        (!token_url || same_host(token_url, token_url_in(request->stored))))
        return true;
    if (keeps_secret(request, "oauth2", "client_secret"))
        return access_forbid(err, "oauth2",
                             "a portal link may not take the masked client_secret, or its tokens, "
                             "to another host: give it again, or remove it");
    return !keeps_secret(request, "tls", "client_key") ||
           access_forbid(err, "tls",
                         "a portal link may not use the masked client_key with another host: give "
                         "it again, or remove it");
}

/* same_json_text() compares numbers as doubles, so what it lets pass may differ in far digits. */
static void keep_locked_json(const struct portal_request *request, json_t *changes)
{
    FIELD_EACH (field, endpoint_fields) {
        if (field->kind == FIELD_JSON && is_locked(request, field->name))
            json_object_del(changes, field->name);
    }
}

bool portal_check(const struct portal_request *request, json_t *changes, struct error *err)
{
    if (!check_unchanged(request, changes, err))
        return false;
    if (!request->stored)
        return true;
    keep_locked_json(request, changes);
    FIELD_EACH (field, endpoint_fields) {
        if (field->credentials &&
            !check_move(request, changes, field->name, field->credentials, err))
            return false;
    }
    return check_gateway_move(request, changes, err);
}
