#include "api/svix/endpoints.h"

#include "api/svix/input.h"
#include "api/svix/operational.h"
#include "api/svix/paging.h"
#include "api/svix/secrets.h"
#include "api/svix/serve.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "fields/endpoint.h"
#include "fields/event.h"

static const struct field fields[] = {
    {"url", FIELD_TEXT, .required = true, .max = INT32_MAX},
    {"description", FIELD_TEXT, .max = INT32_MAX},
    {"uid", FIELD_KEY, .check = svix_check_uid},
    {"disabled", FIELD_BOOLEAN},
    {"eventTypes", AS_EVENT_TYPES},
    {"filterTypes", AS_EVENT_TYPES},
    {"channels", FIELD_NAME, .max_items = EVENT_MAX_CHANNELS},
    {"metadata", AS_SVIX_METADATA},
    {"throttleRate", AS_SVIX_RATE},
    {"rateLimit", AS_SVIX_RATE},
    {"secret", FIELD_TEXT, .max = INT32_MAX},
    {"headers", FIELD_OBJECT},
    {"id", FIELD_NAME}, /* hookd's own: the id that a new one is to keep from elsewhere */
    {0},
};

/* The fields that a PUT replaces, under hookd's name and Svix's. */
static const char *const replaced[][2] = {
    {"url", "url"},           {"description", "description"}, {"external_id", "uid"},
    {"channels", "channels"}, {"event_types", "eventTypes"},  {"rate_limit", "throttleRate"},
    {"metadata", "metadata"},
};

struct span svix_endpoint_id(struct span row)
{
    struct span imported = svix_member(row, "imported_id");

    return imported.data ? imported : svix_member(row, "id");
}

static void add_id(struct buf *out, struct span id UNUSED, struct span row)
{
    buf_add_span(out, svix_endpoint_id(row));
}

static void add_disabled(struct buf *out, struct span status, struct span row UNUSED)
{
    bool disabled = span_is(status, "\"disabled\"") || span_is(status, "\"deleted\"");

    buf_add_text(out, disabled ? "true" : "false");
}

const struct svix_view svix_endpoint_view[] = {
    {"id", .add = add_id},
    {"uid", "external_id"},
    {"url", .fallback = "\"\""},
    {"description", .fallback = "\"\""},
    {"disabled", "status", .add = add_disabled},
    {"eventTypes", "event_types", .add = svix_add_event_types},
    {"filterTypes", "event_types", .add = svix_add_event_types},
    {"channels"},
    {"throttleRate", "rate_limit", .add = svix_add_rate},
    {"rateLimit", "rate_limit", .add = svix_add_rate},
    {"metadata", .add = svix_add_metadata},
    {"version", .fallback = "1"},
    {"createdAt", "created_at"},
    {"updatedAt", "updated_at"},
    {0},
};

/* What is shown for "none" is stored as none, so an endpoint that is sent back whole is unchanged,
 * and passes the locks on its fields. */
static void clear_if(json_t *values, const char *name, const char *shown_for_none)
{
    if (parsed_member(values, name) && span_is(svix_given_text(values, name), shown_for_none))
        json_object_set_new(values, name, json_null());
}

static bool check_body(struct svix_exchange *x, struct error *err)
{
    clear_if(x->body, "description", "");
    clear_if(x->body, "metadata", "{}");
    return svix_check_uid_prefix(x->body, "ep_", err) &&
           svix_merge_spellings(x->body, "eventTypes", "filterTypes", err) &&
           svix_merge_spellings(x->body, "throttleRate", "rateLimit", err) &&
           (!svix_is_operational(x) || svix_check_operational(x, err));
}

/* Enabling leaves a paused endpoint paused, since it never reads as disabled. */
static void set_status(json_t *arguments, const struct svix_exchange *x, bool disabled)
{
    bool was_disabled = x->endpoint_id && svix_member_is(buf_span(&x->application),
                                                         "endpoint_status", "\"disabled\"");

    if (disabled != was_disabled)
        json_object_set_new(arguments, "status", json_string(disabled ? "disabled" : "active"));
}

static json_t *add_changes(json_t *arguments, const struct svix_exchange *x, bool whole)
{
    const json_t *disabled = parsed_member(x->body, "disabled");

    for (size_t i = 0; i < COUNT_OF(replaced); i++) {
        if (!svix_copy(arguments, replaced[i][0], x->body, replaced[i][1]) && whole)
            json_object_set_new(arguments, replaced[i][0], json_null());
    }
    if (disabled || whole)
        set_status(arguments, x, json_is_true(disabled));
    if (parsed_member(x->body, "headers"))
        svix_copy(arguments, "headers", x->body, "headers");
    if (parsed_member(x->body, "secret"))
        json_object_set_new(arguments, "secret", svix_secret_new(x->body, "secret"));
    return arguments;
}

/* An endpoint that comes from elsewhere keeps its types, though they may have been archived. */
static bool has_known_types(struct svix_exchange *x, struct span application)
{
    struct span type = svix_member(application, "unknown_type");
    struct error err;

    if (!type.data || svix_is_operational(x) || (!x->endpoint_id && parsed_member(x->body, "id")))
        return true;
    error_invalid_field(&err, "eventTypes", "%.*s is not an event type, or is archived",
                        (int)type.size, type.data);
    svix_fail(x, &err);
    return false;
}

static void answer(struct svix_exchange *x, struct span row)
{
    svix_add_object(&x->answer, row, svix_endpoint_view);
    svix_answer(x, 200);
}

static void on_created(struct svix_exchange *x, struct span row)
{
    if (x->result->existed) {
        svix_refuse(x, ERROR_CONFLICT, "id_taken", "another endpoint has this uid");
        return;
    }
    svix_add_object(&x->answer, row, svix_endpoint_view);
    svix_answer(x, 201);
}

static void create(struct svix_exchange *x, struct span application)
{
    if (!has_known_types(x, application))
        return;

    json_t *arguments =
        mem_check(json_pack("{sO ss ss sO*}", "tenant", x->tenant, "format", "data", "signature",
                            "svix", "imported_id", parsed_member(x->body, "id")));
    if (svix_is_operational(x))
        svix_add_operational_shape(arguments);
    svix_run(x, OP_ENDPOINTS_CREATE, add_changes(arguments, x, false), on_created);
}

static void put(struct svix_exchange *x, struct span application)
{
    if (!x->endpoint_id)
        create(x, application);
    else if (has_known_types(x, application))
        svix_run(x, OP_ENDPOINTS_UPDATE, add_changes(svix_endpoint_new(x), x, true), answer);
}

static void patch(struct svix_exchange *x, struct span application)
{
    if (has_known_types(x, application))
        svix_run(x, OP_ENDPOINTS_UPDATE, add_changes(svix_endpoint_new(x), x, false), answer);
}

static void get(struct svix_exchange *x, struct span application UNUSED)
{
    svix_run(x, OP_ENDPOINTS_GET, svix_endpoint_new(x), answer);
}

static void delete_endpoint(struct svix_exchange *x, struct span application UNUSED)
{
    svix_run(x, OP_ENDPOINTS_DELETE, svix_endpoint_new(x), svix_answer_nothing);
}

static const struct svix_list listing = {OP_APPLICATIONS_LIST_ENDPOINTS, svix_endpoint_view};

static void list(struct svix_exchange *x, struct span application UNUSED)
{
    json_t *arguments = mem_check(json_pack("{sO}", "tenant", x->tenant));
    int64_t from;

    if (x->endpoint_id && id_parse(&from, "ep", span_of(json_string_value(x->endpoint_id))))
        json_object_set_new(arguments, "position", json_integer(from));
    svix_give_page(x, &listing, arguments);
}

const struct svix_action svix_list_endpoints = {SVIX_FORMAT, list, .lists_endpoints = true};
const struct svix_action svix_create_endpoint = {SVIX_FORMAT, create, fields, .check = check_body};
const struct svix_action svix_get_endpoint = {SVIX_FORMAT, get};
const struct svix_action svix_put_endpoint = {SVIX_FORMAT, put, fields, .check = check_body,
                                              .makes_endpoint = true};
const struct svix_action svix_patch_endpoint = {SVIX_FORMAT, patch, fields, FIELDS_TO_CHANGE,
                                                check_body};
const struct svix_action svix_delete_endpoint = {SVIX_FORMAT, delete_endpoint};
