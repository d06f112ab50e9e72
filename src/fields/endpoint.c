#include "fields/endpoint.h"

#include <strings.h>

#include "base/url.h"
#include "fields/event.h"
#include "fields/gateway.h"
#include "policy/filter.h"
#include "policy/headers.h"
#include "policy/shape/shape.h"
#include "policy/signature.h"

const char *const endpoint_statuses[] = {"active", "paused", "disabled", NULL};

bool endpoint_check_type_pattern(struct span pattern, struct error *err)
{
    const char *star = memchr(pattern.data, '*', pattern.size);

    if (!star || pattern.size == 1 ||
        (star == pattern.data + pattern.size - 1 && pattern.size > 2 && star[-1] == '.'))
        return true;
    return error_set(err, ERROR_INVALID, "* can only stand alone, or last as in \"order.*\"");
}

bool endpoint_lists_header(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (strcasecmp(json_string_value(json_array_get(names, i)), name) == 0)
            return true;
    }
    return false;
}

static bool check_lockable(struct span name, struct error *err)
{
    const struct field *field = field_find(endpoint_fields, name);

    return (field && field_is_taken(field, FIELDS_TO_MAKE)) ||
           error_set(err, ERROR_INVALID, "must name a field of an endpoint that can be set");
}

static bool check_imported_id(struct span id, struct error *err)
{
    return field_check_imported_id(id, "ep_", err);
}

/* Each row is a column of hookd.endpoints, and answers show the fields in this order. Rules that
 * span several fields are in ops/endpoint_rules/. A field that holds a secret is also named in
 * hookd.sealed_values(), hookd.delete_endpoint() and hookd.abandon_encryption_keys(). */
const struct field endpoint_fields[] = {
    {"id", FIELD_ID, .prefix = "ep", .access = FIELD_READ_ONLY, .for_sending = true,
     .about = "The endpoint's id."},
    {"tenant", FIELD_NAME, .required = true, .access = FIELD_FIXED, .for_sending = true,
     .about = "Whose it is."},
    {"external_id", FIELD_KEY, .about = "Your own id, unique in the tenant."},
    {"imported_id", FIELD_NAME, .check = check_imported_id, .access = FIELD_FIXED,
     .portal = PORTAL_MAY_NOT_CHANGE,
     .about = "The id that it had in Svix, by which Svix's API shows and finds it."},
    {"url", FIELD_TEXT, .by_default = "\"\"", .max = URL_MAX_SIZE, .credentials = "url_credentials",
     .for_sending = true,
     .about = "Where deliveries go: HTTPS at a public address, unless the settings allow more. "
              "Credentials in it become Basic authentication, and read back masked. "
              "Required, except that a pull endpoint's is empty."},
    {"pull", FIELD_BOOLEAN, .access = FIELD_FIXED, .by_default = "false", .for_sending = true,
     .about = "Whether its deliveries wait to be fetched. It then takes no `url`."},
    {"description", FIELD_TEXT, .max = 4096, .about = "Your own text."},
    {"status", FIELD_CHOICE, .choices = endpoint_statuses, .by_default = "\"active\"",
     .for_sending = true,
     .about = "While `paused`, deliveries are made and wait. While `disabled` none are made, and "
              "waiting ones become dead letters."},
    {"event_types", AS_EVENT_TYPES,
     .about = "What it gets: exact names, `order.*` for any depth below `order.`, or `*`. Null "
              "means all."},
    {"channels", FIELD_NAME, .max_items = EVENT_MAX_CHANNELS,
     .about = "When set, an event must share one."},
    {"filter", FIELD_JSON, .max = FILTER_MAX_SIZE, .check = filter_check,
     .about = "Conditions on an event's `data`, by JSON Pointer, all of which must hold, as in "
              "`{\"/total\": {\"gte\": 100}}`. A list of such objects means any of them."},
    {"guarantee", AS_GUARANTEE, .portal = PORTAL_MAY_NOT_CHANGE,
     .about = "When an attempt may be repeated. Null follows the tenant's limits, else the event "
              "type, and else is `at_least_once`."},
    {"retry_schedule", AS_RETRY_SCHEDULE, .portal = PORTAL_CAPPED_RETRIES,
     .about = "The gaps between attempts. Null follows the event type, else the settings."},
    {"retry_window", AS_RETRY_WINDOW, .portal = PORTAL_CAPPED_WINDOW,
     .about =
         "How long a delivery may go on failing. Null follows the event type, else the settings."},
    {"timeout", FIELD_DURATION, .min = MILLISECOND, .max = 2 * MINUTE,
     .portal = PORTAL_CAPPED_TIMEOUT, .for_sending = true,
     .about = "For one whole attempt. Null follows the settings."},
    /* The dispatcher takes these two from hookd.in_force(). */
    {"max_concurrency", AS_MAX_CONCURRENCY, .portal = PORTAL_CAPPED_CONCURRENCY,
     .about = "The most requests in flight, over all daemons. Null follows the tenant's limits, "
              "else the settings."},
    {"rate_limit", AS_RATE, .portal = PORTAL_CAPPED,
     .about = "The most requests a second, over all daemons. Null follows the tenant's limits."},
    {"ordered", FIELD_BOOLEAN, .by_default = "false",
     .about = "Whether deliveries that share an `ordering_key` go one at a time, in order."},
    {"format", FIELD_CHOICE, .choices = shape_format_names, .by_default = "\"envelope\"",
     .for_sending = true,
     .about = "The body. `envelope` is the default; `data` is the event's data alone; "
              "`cloudevents` is CloudEvents 1.0 as structured JSON; `template` is your own JSON; "
              "`slack`, `discord` and `teams` are chat messages."},
    {"template", FIELD_JSON, .max = TEMPLATE_MAX_SIZE, .for_sending = true,
     .about =
         "Any JSON for the format `template`, or one string for a chat message. Its strings may "
         "use `{type}`, `{event_id}`, `{tenant}`, `{reference}`, `{idempotency_key}`, "
         "`{timestamp}`, `{data}` and `{/pointer/into/data}`; `{{` is a brace."},
    {"success_statuses", FIELD_INTEGER, .min = 200, .max = 599, .max_items = 100,
     .may_be_empty = true, .for_sending = true,
     .about = "Statuses that count as success besides 2xx. A redirect is still not followed."},
    {"headers", FIELD_OBJECT, .secret = true, .by_default = "{}", .for_sending = true,
     .about = "Sent with each request. A value may use `{type}`, `{event_id}`, "
              "`{idempotency_key}`, `{timestamp}`, `{tenant}` and `{reference}`, and reads back "
              "masked."},
    {"oauth2", FIELD_OBJECT, .members = oauth2_members, .for_sending = true,
     .about = "Gets a token by the client-credentials grant, and sends it with each request as "
              "`Authorization: Bearer`."},
    {"tls", FIELD_OBJECT, .members = tls_members, .for_sending = true,
     .about = "A client certificate with its key, authorities to trust for this endpoint alone, or "
              "both."},
    {"secret", FIELD_TEXT, .max = SIGNATURE_MAX_SECRET_SIZE, .access = FIELD_WRITE_ONLY,
     .secret = true, .for_sending = true},
    {"signature", FIELD_CHOICE, .choices = signature_scheme_names, .by_default = "\"standard\"",
     .later_choice = "later_signature", .released_choices = SIGNATURE_SVIX, .for_sending = true,
     .about = "How requests are signed. The default is `standard`, as in Standard Webhooks."},
    {"signature_format", FIELD_OBJECT, .schema_name = "SignatureFormat", .for_sending = true,
     .about = "For the `custom` signature only."},
    {"send_fingerprint", FIELD_BOOLEAN, .by_default = "false", .for_sending = true,
     .about = "Whether to add the header `hookd-fingerprint`."},
    {"reconcile_url", FIELD_TEXT, .max = URL_MAX_SIZE, .credentials = "reconcile_credentials",
     .for_sending = true, .about = "Where hookd asks about an attempt whose outcome is unknown."},
    {"auto_replay", FIELD_BOOLEAN, .by_default = "false",
     .about = "Whether to replay what an outage cost, once the endpoint works again."},
    {"disable_on_410", FIELD_BOOLEAN, .by_default = "false",
     .about = "Whether a 410 disables the endpoint."},
    {"email", FIELD_EMAIL, .about = "Who is told of failures. Null means the tenant's address."},
    {"metadata", FIELD_JSON, .max = FIELD_MAX_METADATA_SIZE, .check = field_check_is_object,
     .about = "Your own object."},
    {"locked", FIELD_NAME, .max_items = 100, .may_be_empty = true, .check = check_lockable,
     .portal = PORTAL_MAY_NOT_CHANGE,
     .about = "The fields that a portal link may not change. While there are any, a portal link "
              "may not delete the endpoint either."},
    {"health", FIELD_JSON, .access = FIELD_COMPUTED},
    {"old_secret_expires_at", FIELD_TIME, .access = FIELD_COMPUTED},
    {"waiting", FIELD_JSON, .access = FIELD_COMPUTED},
    {"created_at", FIELD_TIME, .access = FIELD_READ_ONLY, .about = "When it was registered."},
    {"updated_at", FIELD_TIME, .access = FIELD_READ_ONLY, .about = "When it was last changed."},

    {"url_credentials", FIELD_TEXT, .access = FIELD_INTERNAL, .secret = true, .for_sending = true},
    {"reconcile_credentials", FIELD_TEXT, .access = FIELD_INTERNAL, .secret = true,
     .for_sending = true},
    {"old_secrets", FIELD_OBJECT, .access = FIELD_INTERNAL, .secret = true, .for_sending = true},
    {"later_signature", FIELD_TEXT, .access = FIELD_INTERNAL, .for_sending = true},
    {"filled_headers", FIELD_NAME, .max_items = HEADERS_MAX_COUNT, .access = FIELD_INTERNAL,
     .for_sending = true},
    {"key_header_digest", FIELD_TEXT, .access = FIELD_INTERNAL},
    {"ceilings", FIELD_OBJECT, .access = FIELD_INTERNAL},
    {"set_by_tenant", FIELD_NAME, .max_items = 3, .access = FIELD_INTERNAL},
    {0},
};
