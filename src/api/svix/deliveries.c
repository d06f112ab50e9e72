#include "api/svix/deliveries.h"

#include <inttypes.h>

#include "api/svix/endpoints.h"
#include "api/svix/input.h"
#include "api/svix/messages.h"
#include "api/svix/paging.h"
#include "api/svix/serve.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "base/timestamp.h"

#define USUAL_STATS_RANGE (28 * DAY)

void svix_add_status(struct buf *out, enum svix_status status)
{
    static const char *const names[] = {"success", "pending", "fail", "sending", "canceled"};

    svix_add_name(out, "status");
    buf_printf(out, "%d,\"statusText\":\"%s\"", status, names[status]);
}

/* Older clients refuse the number for "canceled", and newer ones ask for it. */
static enum svix_status status_of(const struct svix_exchange *x, struct span delivery)
{
    if (svix_member_is(delivery, "status", "\"delivered\""))
        return SVIX_SUCCESS;
    if (svix_member_is(delivery, "status", "\"dead\""))
        return SVIX_FAIL;
    if (svix_member_is(delivery, "status", "\"cancelled\""))
        return svix_flag(x, "expanded_statuses", false) ? SVIX_CANCELED : SVIX_FAIL;
    return svix_member_number(delivery, "attempt_count") > 0 ? SVIX_SENDING : SVIX_PENDING;
}

/* Svix has no word for an unknown outcome, so hookd's own status is shown too. */
static void add_with_state(struct buf *out, const struct svix_exchange *x, struct span delivery,
                           struct span object, const struct svix_view *view)
{
    static const struct svix_view state[] = {
        {"nextAttempt", "next_attempt_at"}, {"deliveryStatus", "status"}, {0}};

    buf_add_char(out, '{');
    svix_add_members(out, object, view);
    svix_add_status(out, status_of(x, delivery));
    svix_add_members(out, delivery, state);
    buf_add_char(out, '}');
}

static int64_t endpoint_of(const struct svix_exchange *x)
{
    int64_t id;

    return id_parse(&id, "ep", span_of(json_string_value(x->endpoint_id))) ? id : 0;
}

static bool message_of(struct uuid *id, const struct svix_exchange *x)
{
    struct span quoted = svix_member(buf_span(&x->message), "event_id");

    return uuid_parse(id, (struct span){quoted.data + 1, quoted.size - 2});
}

static void set_position(json_t *arguments, const struct uuid *event, int64_t endpoint)
{
    json_object_set_new(arguments, "position",
                        json_sprintf("[\"%s\",%" PRId64 "]", uuid_format(event).text, endpoint));
}

static void show_message(struct buf *out, const struct svix_exchange *x, struct span delivery,
                         struct span message)
{
    add_with_state(out, x, delivery, svix_member(message, "event_id").data ? message : delivery,
                   svix_message_view);
}

static const struct svix_list message_listing = {OP_DELIVERIES_SEARCH, .show = show_message,
                                                 .describe = svix_describe_page, .by_time = true};

static void set_status_filter(json_t *arguments, const json_t *wanted)
{
    static const char *const closed[] = {
        [SVIX_SUCCESS] = "delivered", [SVIX_FAIL] = "dead", [SVIX_CANCELED] = "cancelled"};
    json_int_t status = json_integer_value(wanted);

    if (wanted && closed[status]) {
        json_object_set_new(arguments, "status", json_string(closed[status]));
    } else if (wanted) {
        json_object_set_new(arguments, "open", json_true());
        json_object_set_new(arguments, "attempted", json_boolean(status == SVIX_SENDING));
    }
}

static void list_messages(struct svix_exchange *x, struct span application UNUSED)
{
    const char *iterator = svix_iterator(x);
    struct error err;
    struct uuid from;

    if (iterator && !uuid_parse(&from, span_of(iterator))) {
        svix_refuse_iterator(&err);
        svix_fail(x, &err);
        return;
    }

    json_t *arguments = svix_search_new(x);
    if (iterator)
        set_position(arguments, &from, endpoint_of(x));
    set_status_filter(arguments, parsed_member(x->query, "status"));
    svix_give_page(x, &message_listing, arguments);
}

void svix_describe_page_endpoints(struct svix_exchange *x, svix_step *next)
{
    json_t *ids = svix_page_column_new(x, "endpoint_id");

    if (ids) {
        svix_run(x, OP_APPLICATIONS_DESCRIBE_ENDPOINTS,
                 json_pack("{sO so si}", "tenant", x->tenant, "endpoint_ids", ids, "limit",
                           SVIX_MAX_LIMIT),
                 next);
    } else {
        next(x, span_of(NULL));
    }
}

/* An endpoint's row is kept for as long as it has deliveries, deleted or not. */
static void show_endpoint(struct buf *out, const struct svix_exchange *x, struct span delivery,
                          struct span endpoint)
{
    add_with_state(out, x, delivery, svix_member(endpoint, "id").data ? endpoint : delivery,
                   svix_endpoint_view);
}

static const struct svix_list endpoint_listing = {OP_DELIVERIES_SEARCH, .show = show_endpoint,
                                                  .describe = svix_describe_page_endpoints,
                                                  .ascending = true};

static void list_endpoints(struct svix_exchange *x, struct span application UNUSED)
{
    json_t *arguments = json_pack("{sO so}", "tenant", x->tenant, "event_id",
                                  svix_member_value(buf_span(&x->message), "event_id"));
    struct uuid event;

    if (x->endpoint_id && message_of(&event, x))
        set_position(arguments, &event, endpoint_of(x));
    svix_give_page(x, &endpoint_listing, arguments);
}

static void on_resent(struct svix_exchange *x, struct span row UNUSED)
{
    if (svix_found_nothing(x)) {
        svix_refuse(x, ERROR_NOT_FOUND, "not_found",
                    "the message was never meant for this endpoint, so hookd cannot resend it");
    } else if (x->failure && strstr(x->failure->detail, "has been erased")) {
        /* The operation has one code for every state that forbids a resend. */
        svix_refuse(x, ERROR_MALFORMED, "missing_payload", "the message's payload has been erased");
    } else if (x->failure) {
        svix_fail(x, x->failure);
    } else {
        buf_add_text(&x->answer, "{}");
        svix_answer(x, 202);
    }
}

static void resend(struct svix_exchange *x, struct span application UNUSED)
{
    struct delivery_id id = {.endpoint = endpoint_of(x)};

    message_of(&id.event, x);
    svix_try(x, OP_DELIVERIES_RESEND,
             json_pack("{ss}", "delivery_id", delivery_id_format(&id).text), on_resent);
}

/* As in Svix's open server, successes and failures are attempts. */
static void answer_stats(struct svix_exchange *x, struct span row)
{
    struct span totals = svix_member(row, "totals");

    buf_printf(&x->answer,
               "{\"success\":%.0f,\"fail\":%.0f,\"pending\":%.0f,\"sending\":%.0f,\"canceled\":0}",
               svix_member_number(totals, "succeeded"),
               svix_member_number(totals, "failed") + svix_member_number(totals, "uncertain"),
               svix_member_number(svix_member(row, "backlog"), "count"),
               svix_member_number(row, "needs_reconciliation"));
    svix_answer(x, 200);
}

static void on_stats(struct svix_exchange *x, struct span row)
{
    if (!x->failure)
        answer_stats(x, row);
    else if (x->failure->kind == ERROR_INVALID)
        svix_refuse(x, ERROR_MALFORMED, "invalid_range", x->failure->detail);
    else
        svix_fail(x, x->failure);
}

/* An end in the future is left out, since the operation limits a range by its number of steps. */
static void get_stats(struct svix_exchange *x, struct span application UNUSED)
{
    json_t *arguments = svix_endpoint_new(x);
    usec now = clock_wall();
    usec until = MIN(svix_time_of(parsed_member(x->query, "until"), now), now);

    if (until < now)
        svix_copy(arguments, "until", x->query, "until");
    if (!svix_copy(arguments, "since", x->query, "since")) {
        json_object_set_new(arguments, "since",
                            json_string(timestamp_format(MAX(until - USUAL_STATS_RANGE, 0)).text));
    }
    svix_try(x, OP_ENDPOINT_STATS_GET, arguments, on_stats);
}

const struct svix_action svix_list_endpoint_messages = {SVIX_FORMAT, list_messages};
const struct svix_action svix_list_message_endpoints = {SVIX_FORMAT, list_endpoints,
                                                        .lists_endpoints = true};
const struct svix_action svix_resend = {SVIX_FORMAT, resend};
const struct svix_action svix_get_stats = {SVIX_FORMAT, get_stats};
