#include "ops/endpoint_rules/urls.h"

#include "base/url.h"
#include "fields/endpoint.h"
#include "fields/secret.h"

static bool check_destination(const struct endpoint_edit *edit, const struct url *url)
{
    if (url->host_is_address &&
        !address_text_is_allowed(url->host, &edit->config->allow_networks)) {
        return error_set_code(edit->err, ERROR_INVALID, "blocked_address",
                              "%s is not a public address, and is not in allow_networks",
                              url->host);
    }
    return url->https || edit->config->allow_http ||
           error_set(edit->err, ERROR_INVALID, "must be https://, since allow_http is off");
}

/* Credentials that are the mask, with the colon that a missing password gets, were sent back. */
static bool store_url(const struct endpoint_edit *edit, const struct url *url, const char *column,
                      const char *credentials)
{
    json_object_set_new(edit->changes, column, json_string(url->text));
    if (!url->credentials || strcmp(url->credentials, FIELD_MASK ":") != 0)
        json_object_set_new(edit->changes, credentials, json_pack("s?", url->credentials));
    else if (!edit_outcome(edit, credentials))
        return error_set(edit->err, ERROR_INVALID, "has masked credentials, and none are stored");
    return true;
}

static bool change_url(const struct endpoint_edit *edit, const char *column,
                       const char *credentials)
{
    const json_t *given = json_object_get(edit->changes, column);
    struct url url = {0};

    if (json_is_null(given))
        json_object_set_new(edit->changes, credentials, json_null());
    if (!json_is_string(given) || json_is_true(edit_outcome(edit, "pull")))
        return true;

    bool ok = url_parse(&url, span_of(json_string_value(given)), edit->err) &&
              check_destination(edit, &url) && store_url(edit, &url, column, credentials);
    url_free(&url);
    return ok || error_in_field(edit->err, column);
}

bool edit_change_urls(const struct endpoint_edit *edit)
{
    FIELD_EACH (field, endpoint_fields) {
        if (field->credentials && !change_url(edit, field->name, field->credentials))
            return false;
    }
    return true;
}

static bool change_token_url(const struct endpoint_edit *edit, json_t *client)
{
    json_t *given = json_object_get(client, "token_url");
    struct url url = {0};
    bool ok = url_parse(&url, span_of(json_string_value(given)), edit->err) &&
              check_destination(edit, &url) &&
              (!url.credentials ||
               error_set(edit->err, ERROR_INVALID,
                         "must not have credentials: give them as client_id and client_secret"));

    if (ok)
        json_string_set(given, url.text);
    url_free(&url);
    return ok || error_wrap(edit->err, "token_url");
}

/* What is copied from a console often ends with a space or a line end. */
static void trim_members(json_t *object)
{
    const char *name;
    json_t *member;

    json_object_foreach (object, name, member) {
        struct span text = span_trim(span_of(json_string_value(member)));

        json_string_setn(member, text.data, text.size);
    }
}

/* The token takes the Authorization header. */
static bool check_authorization_is_free(const struct endpoint_edit *edit)
{
    FIELD_EACH (field, endpoint_fields) {
        if (field->credentials && edit_outcome(edit, field->credentials))
            return error_set(edit->err, ERROR_INVALID,
                             "an endpoint that sends a token cannot also have credentials in %s",
                             field->name);
    }
    return !field_find_member(edit_outcome(edit, "headers"), "authorization") ||
           error_set(edit->err, ERROR_INVALID,
                     "an endpoint that sends a token cannot also have an Authorization header");
}

bool edit_change_oauth2(const struct endpoint_edit *edit)
{
    json_t *given = json_object_get(edit->changes, "oauth2");

    if (!edit_outcome(edit, "oauth2"))
        return true;
    trim_members(given);
    return ((!given || change_token_url(edit, given)) && check_authorization_is_free(edit)) ||
           error_in_field(edit->err, "oauth2");
}
