#include "api/svix/lookup.h"

#include "api/svix/action.h"
#include "api/svix/input.h"
#include "api/svix/json.h"
#include "api/svix/operational.h"
#include "api/svix/paging.h"
#include "base/id.h"
#include "base/mem.h"
#include "base/parsed.h"

static void start_action(struct svix_exchange *x)
{
    svix_action_of(x->request)->start(x, x->tenant ? buf_span(&x->application) : span_of(NULL));
}

void svix_refuse_application(struct svix_exchange *x)
{
    svix_refuse(x, ERROR_NOT_FOUND, "not_found", "there is no such application");
}

/* Even for an admin, an application has none of the history of a deleted one with its uid. */
json_t *svix_describing_new(const struct svix_exchange *x, json_t *event_ids, bool with_data)
{
    return mem_check(json_pack("{sO so* so sb si}", "tenant", x->tenant, "since",
                               svix_member_value(buf_span(&x->application), "began"), "event_ids",
                               event_ids, "with_data", with_data, "limit", SVIX_MAX_LIMIT));
}

/* The first row of a page, if it is an event's. */
static struct span first_event(struct span rows)
{
    struct span row;

    return scan_element(&rows, &row) && svix_member(row, "event_id").data ? row : span_of(NULL);
}

static void describe_message(struct svix_exchange *x, json_t *id, svix_step *next)
{
    bool with_data =
        x->request->route->op == OP_EVENTS_DESCRIBE && svix_flag(x, "with_content", true);

    svix_run(x, OP_EVENTS_DESCRIBE, svix_describing_new(x, json_pack("[o]", id), with_data), next);
}

static void on_message(struct svix_exchange *x, struct span rows)
{
    if (first_event(rows).data) {
        buf_add_span(&x->message, first_event(rows));
        start_action(x);
    } else {
        svix_refuse(x, ERROR_NOT_FOUND, "not_found", "there is no such message");
    }
}

static void on_keyed_event(struct svix_exchange *x, struct span rows)
{
    if (first_event(rows).data)
        describe_message(x, svix_member_value(first_event(rows), "event_id"), on_message);
    else
        on_message(x, rows);
}

static void find_by_event_id(struct svix_exchange *x)
{
    svix_run(x, OP_EVENTS_LIST,
             json_pack("{sO sO si}", "tenant", x->tenant, "idempotency_key",
                       json_object_get(x->path, "msg_id"), "limit", 1),
             on_keyed_event);
}

/* An eventId may be a UUID too. */
static void on_tried_as_id(struct svix_exchange *x, struct span rows)
{
    if (first_event(rows).data)
        on_message(x, rows);
    else
        find_by_event_id(x);
}

static void find_message(struct svix_exchange *x)
{
    json_t *name = json_object_get(x->path, "msg_id");
    struct uuid id;

    if (!name)
        start_action(x);
    else if (uuid_parse(&id, span_of(json_string_value(name))))
        describe_message(x, json_incref(name), on_tried_as_id);
    else
        find_by_event_id(x);
}

/* An endpoint may be named by the path, by a filter, or by the iterator of a list of endpoints. */
static const char *endpoint_name(const struct svix_exchange *x)
{
    const char *in_path = svix_given_text(x->path, "endpoint_id").data;

    if (svix_action_of(x->request)->lists_endpoints)
        return svix_iterator(x);
    if (in_path || x->request->route->op != OP_ATTEMPTS_SEARCH)
        return in_path;
    return svix_given_text(x->query, "endpoint_id").data;
}

/* A list goes on from an endpoint that has been deleted meanwhile. */
static bool take_endpoint(struct svix_exchange *x, struct span row, struct error *err)
{
    const struct svix_action *action = svix_action_of(x->request);

    if (action->lists_endpoints || !svix_member_is(row, "endpoint_status", "\"deleted\""))
        x->endpoint_id = svix_member_value(row, "endpoint_id");
    if (x->endpoint_id || !endpoint_name(x) || action->makes_endpoint)
        return true;
    if (action->lists_endpoints)
        return svix_refuse_iterator(err);
    return error_set(err, ERROR_NOT_FOUND, "there is no such endpoint");
}

/* The tenant of the alerts has no row until it has an endpoint. */
static void start_without_alerts_tenant(struct svix_exchange *x)
{
    struct error err;

    x->tenant = json_incref(json_object_get(x->path, "app_id"));
    if (take_endpoint(x, span_of(NULL), &err))
        start_action(x);
    else
        svix_fail(x, &err);
}

static void on_application(struct svix_exchange *x, struct span row)
{
    struct error err;

    if (svix_found_nothing(x) && svix_action_of(x->request)->makes_application) {
        start_action(x);
    } else if (svix_found_nothing(x) && svix_is_operational_route(x)) {
        start_without_alerts_tenant(x);
    } else if (svix_found_nothing(x)) {
        svix_refuse_application(x);
    } else if (x->failure) {
        svix_fail(x, x->failure);
    } else if (!take_endpoint(x, row, &err)) {
        svix_fail(x, &err);
    } else {
        buf_add_span(&x->application, row);
        x->tenant = svix_member_value(row, "tenant");
        find_message(x);
    }
}

void svix_look_up(struct svix_exchange *x)
{
    json_t *application = json_object_get(x->path, "app_id");

    if (!application) {
        start_action(x);
        return;
    }
    svix_try(x, OP_APPLICATIONS_FIND,
             json_pack("{sO ss* sO*}", "application", application, "endpoint", endpoint_name(x),
                       "types", parsed_member(x->body, "eventTypes")),
             on_application);
}
