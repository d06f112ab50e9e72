#include "api/portal.h"

#include <math.h>

#include "api/call.h"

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
        {"retry_schedule", "retry_schedule", (double)config->retry_schedule.count},
        /* A window that follows from the schedule is a day at least. */
        {"retry_window", "retry_window_ms",
         (double)(config->retry_window ? config->retry_window : DAY) / MILLISECOND},
    };

    if (call->principal.holder.role != ROLE_PORTAL)
        return true;
    if (changes_guarantee(call->args, stored)) {
        error_set(err, ERROR_FORBIDDEN, "a portal link may not change it");
        return error_in_field(err, "guarantee");
    }
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (raises(&limits[i], call->args, stored)) {
            error_set(err, ERROR_FORBIDDEN, "a portal link may lower it, but not raise it");
            return error_in_field(err, limits[i].field);
        }
    }
    return true;
}
