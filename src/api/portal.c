#include "api/portal.h"

#include <math.h>

#include "api/call.h"
#include "api/endpoint_changes.h"
#include "base/mem.h"
#include "base/url.h"
#include "policy/headers.h"

struct limit {
    const char *field;
    const char *stored; /* the member that holds it in the same unit as the field */
    double unset;       /* what holds for an endpoint that sets none */
};

/* A schedule counts by its retries, and a duration is text that starts with its seconds. */
static double measure(const json_t *value, double unset)
{
    if (json_is_array(value))
        return (double)json_array_size(value);
    if (json_is_string(value))
        return round(strtod(json_string_value(value), NULL) * SECOND / MILLISECOND);
    return json_is_number(value) ? json_number_value(value) : unset;
}

static bool raises(const struct limit *limit, const json_t *given, const json_t *stored)
{
    const json_t *wanted = json_object_get(given, limit->field);

    return wanted && measure(wanted, limit->unset) >
                         measure(json_object_get(stored, limit->stored), limit->unset);
}

/* The same rule as hookd.rules(), for a delivery whose event type sets none. */
static double window_ms(const struct config *config, const json_t *window, const json_t *schedule)
{
    double sum = 0;

    if (config->retry_window)
        return measure(window, (double)config->retry_window / MILLISECOND);
    for (size_t i = 0; i < json_array_size(schedule); i++)
        sum += measure(json_array_get(schedule, i), 0);
    for (size_t i = 0; i < config->retry_schedule.count && !json_is_array(schedule); i++)
        sum += (double)config->retry_schedule.gaps[i] / MILLISECOND;
    return measure(window, MAX(sum * 1.25, (double)DAY / MILLISECOND));
}

static bool lengthens_window(const struct config *config, const json_t *given, const json_t *stored)
{
    const json_t *window = json_object_get(stored, "retry_window_ms");
    const json_t *schedule = json_object_get(stored, "retry_schedule_ms");
    const json_t *new_window = json_object_get(given, "retry_window");
    const json_t *new_schedule = json_object_get(given, "retry_schedule");

    return window_ms(config, new_window ? new_window : window,
                     new_schedule ? new_schedule : schedule) > window_ms(config, window, schedule);
}

static bool changes_guarantee(const json_t *given, const json_t *stored)
{
    const json_t *wanted = json_object_get(given, "guarantee");

    return wanted &&
           !json_equal(wanted, stored ? json_object_get(stored, "guarantee") : json_null());
}

bool portal_check_endpoint(const struct call *call, const json_t *stored, struct error *err)
{
    const struct config *config = call->api->config;
    const struct limit limits[] = {
        {"max_concurrency", "max_concurrency", config->endpoint_concurrency},
        {"rate_limit", "rate_limit", INFINITY},
        {"timeout", "timeout_ms", (double)config->request_timeout / MILLISECOND},
        {"retry_schedule", "retry_schedule_ms", (double)config->retry_schedule.count},
    };

    if (call->principal.holder.role != ROLE_PORTAL)
        return true;
    if (changes_guarantee(call->args, stored))
        return access_forbid(err, "guarantee", "a portal link may not change it");
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (raises(&limits[i], call->args, stored))
            return access_forbid(err, limits[i].field,
                                 "a portal link may lower it, but not raise it");
    }
    if (lengthens_window(config, call->args, stored)) {
        const json_t *window = json_object_get(call->args, "retry_window");
        bool by_window = json_is_string(window) ||
                         (window && json_is_number(json_object_get(stored, "retry_window_ms")));

        return access_forbid(err, by_window ? "retry_window" : "retry_schedule",
                             "a portal link may not make the retries go on for longer");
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

/* A value such as "{type}" hides nothing. */
static bool is_only_placeholders(const struct call *call, const json_t *stored,
                                 const json_t *sealed)
{
    struct error ignored;
    struct buf rest = {0};
    char *value = vault_open(&call->api->config->encryption_key,
                             json_string_value(json_object_get(stored, "tenant")),
                             json_string_value(sealed), &ignored);

    if (!value)
        return false;
    header_expand(&rest, value, &(struct header_values){0});

    bool nothing_else = rest.size == 0;
    mem_free_secret(buf_take(&rest));
    mem_free_secret(value);
    return nothing_else;
}

/* Names a header whose stored value the request keeps, or is NULL. */
static const char *kept_header(const struct call *call, const json_t *stored, const json_t *changes)
{
    const json_t *given = json_object_get(call->args, "headers");
    const char *name;
    json_t *sealed;

    json_object_foreach (json_object_get(given ? changes : stored, "headers"), name, sealed) {
        const char *value = json_string_value(json_object_get(given, name));

        if ((!value || strcmp(value, ENDPOINT_MASK) == 0) &&
            !is_only_placeholders(call, stored, sealed))
            return name;
    }
    return NULL;
}

static bool check_move(const struct call *call, const json_t *stored, const json_t *changes,
                       const char *column, const char *credentials, struct error *err)
{
    const json_t *url = json_object_get(changes, column);

    if (!json_is_string(url) || same_host(url, json_object_get(stored, column)))
        return true;
    if (!json_object_get(changes, credentials))
        return access_forbid(err, column,
                             "a portal link may not take masked credentials to another host: "
                             "give them again, or leave them out");

    /* Headers go to both URLs, so either host has them already. */
    if (same_host(url, json_object_get(stored, "url")) ||
        same_host(url, json_object_get(stored, "reconcile_url")))
        return true;

    const char *header = kept_header(call, stored, changes);
    if (!header)
        return true;
    error_set(err, ERROR_FORBIDDEN,
              "a portal link may not take the masked value of %s to another host: give it again, "
              "or remove it",
              header);
    return error_in_field(err, "headers");
}

bool portal_check_hosts(const struct call *call, const json_t *stored, const json_t *changes,
                        struct error *err)
{
    return call->principal.holder.role != ROLE_PORTAL || !stored ||
           (check_move(call, stored, changes, "url", "url_credentials", err) &&
            check_move(call, stored, changes, "reconcile_url", "reconcile_credentials", err));
}
