#include "ops/endpoint_rules/pulling.h"

static const struct {
    const char *name, *why;
} only_with_url[] = {
    {"url", "its deliveries wait to be fetched"},
    {"timeout", "each pull gives its own lease"},
    {"reconcile_url", "hookd makes no request to its receiver"},
    {"oauth2", "hookd makes no request to its receiver"},
    {"tls", "hookd makes no connection to its receiver"},
    {"disable_on_410", "an acknowledgement has no status code"},
    {"success_statuses", "an acknowledgement has no status code"},
};

/* An endpoint that is sent back whole has all its fields, with these values in the unused ones. */
static bool is_set(const json_t *value)
{
    return value && !json_is_null(value) && !json_is_false(value) &&
           !(json_is_array(value) && json_array_size(value) == 0) &&
           !(json_is_string(value) && json_string_length(value) == 0);
}

static bool check_has_url(const struct endpoint_edit *edit)
{
    const json_t *url = json_object_get(edit->changes, "url");

    if (!edit->stored && (!url || json_is_null(url)))
        return error_missing_field(edit->err, "url");
    return !json_is_null(url) || error_invalid_field(edit->err, "url", "cannot be cleared");
}

bool edit_check_pulling(const struct endpoint_edit *edit)
{
    if (!json_is_true(json_object_get(edit->stored ? edit->stored : edit->changes, "pull")))
        return check_has_url(edit);
    for (size_t i = 0; i < COUNT_OF(only_with_url); i++) {
        if (is_set(json_object_get(edit->changes, only_with_url[i].name)))
            return error_invalid_field(edit->err, only_with_url[i].name,
                                       "is not for a pull endpoint: %s", only_with_url[i].why);
    }
    json_object_del(edit->changes, "url");
    json_object_del(edit->changes, "reconcile_url");
    return true;
}
