#include "api/svix/attempts.h"

#include "api/svix/deliveries.h"
#include "api/svix/endpoints.h"
#include "api/svix/input.h"
#include "api/svix/messages.h"
#include "api/svix/paging.h"
#include "api/svix/serve.h"
#include "base/mem.h"
#include "base/parsed.h"

static void add_trigger(struct buf *out, struct span trigger, struct span row UNUSED)
{
    bool manual = span_is(trigger, "\"manual\"") || span_is(trigger, "\"replay\"");

    buf_add_char(out, manual ? '1' : '0');
}

/* Svix knows only success and failure, so hookd's own outcome is shown too. */
static const struct svix_view view[] = {
    {"id"},
    {"msgId", "event_id"},
    {"url", .fallback = "\"\""},
    {"responseStatusCode", "status_code", "0"},
    {"responseDurationMs", "duration_ms", "0"},
    {"triggerType", "trigger", .add = add_trigger},
    {"timestamp", "started_at"},
    {"outcome"},
    {0},
};

/* An attempt that got no reply shows why. */
static struct span response_of(const struct svix_exchange *x, struct span attempt)
{
    struct span text = svix_member(attempt, "response_body");

    if (!svix_flag(x, "with_content", true))
        return span_of("\"{}\"");
    if (!text.data && !svix_member(attempt, "status_code").data)
        text = svix_member(attempt, "error_detail");
    return text.data ? text : span_of("\"\"");
}

static bool wants_messages(const struct svix_exchange *x)
{
    return x->message.size == 0 && svix_flag(x, "with_msg", false);
}

/* `details` are of whichever the request has not named: the endpoint or the message. */
static void show(struct buf *out, const struct svix_exchange *x, struct span attempt,
                 struct span details)
{
    struct span endpoint = x->endpoint_id
                               ? svix_member(buf_span(&x->application), "shown_endpoint_id")
                               : svix_endpoint_id(details);
    bool succeeded = svix_member_is(attempt, "outcome", "\"succeeded\"");

    buf_add_char(out, '{');
    svix_add_members(out, attempt, view);
    svix_add_status(out, succeeded ? SVIX_SUCCESS : SVIX_FAIL);
    svix_add_name(out, "endpointId");
    buf_add_span(out, endpoint.data ? endpoint : svix_member(attempt, "endpoint_id"));
    svix_add_name(out, "response");
    buf_add_span(out, response_of(x, attempt));
    if (wants_messages(x) && svix_member(details, "event_id").data) {
        svix_add_name(out, "msg");
        svix_add_object(out, details, svix_message_view);
    }
    buf_add_char(out, '}');
}

static void describe(struct svix_exchange *x, svix_step *next)
{
    if (!x->endpoint_id)
        svix_describe_page_endpoints(x, next);
    else if (wants_messages(x))
        svix_describe_page(x, next);
    else
        next(x, span_of(NULL));
}

static const struct svix_list listing = {OP_ATTEMPTS_SEARCH, .show = show, .describe = describe,
                                         .by_time = true};

static void search(struct svix_exchange *x, struct span located)
{
    const json_t *status = parsed_member(x->query, "status");
    json_t *arguments = svix_search_new(x);
    json_t *event = svix_member_value(buf_span(&x->message), "event_id");

    if (event)
        json_object_set_new(arguments, "event_id", event);
    if (located.data)
        json_object_set_new(arguments, "position", svix_member_value(located, "position"));
    if (status)
        json_object_set_new(arguments, "succeeded",
                            json_boolean(json_integer_value(status) == SVIX_SUCCESS));
    svix_copy(arguments, "status_class", x->query, "status_code_class");
    svix_give_page(x, &listing, arguments);
}

static void on_located(struct svix_exchange *x, struct span row)
{
    struct error err;

    if (!x->failure) {
        search(x, row);
    } else if (svix_found_nothing(x) || x->failure->kind == ERROR_INVALID) {
        svix_refuse_iterator(&err);
        svix_fail(x, &err);
    } else {
        svix_fail(x, x->failure);
    }
}

/* An attempt is recorded only once it has ended. */
static void list(struct svix_exchange *x, struct span application UNUSED)
{
    json_int_t status = json_integer_value(parsed_member(x->query, "status"));

    if (status != SVIX_SUCCESS && status != SVIX_FAIL) {
        svix_give_empty_page(x);
    } else if (svix_iterator(x)) {
        svix_try(x, OP_ATTEMPTS_LOCATE, json_pack("{ss}", "attempt_id", svix_iterator(x)),
                 on_located);
    } else {
        search(x, span_of(NULL));
    }
}

/* Runs an operation on the path's attempt, which must be one of the path's message. */
static void run_on_attempt(struct svix_exchange *x, enum op_id op, svix_step *next)
{
    struct span message = svix_member(buf_span(&x->message), "event_id");
    struct delivery_id delivery;
    int32_t number;

    if (attempt_id_parse(&delivery, &number, svix_given_text(x->path, "attempt_id")) &&
        span_starts_with(span_after(message, 1), uuid_format(&delivery.event).text))
        svix_run(x, op, json_pack("{sO}", "attempt_id", parsed_member(x->path, "attempt_id")),
                 next);
    else
        svix_refuse(x, ERROR_NOT_FOUND, "not_found", "the message has no such attempt");
}

static void answer(struct svix_exchange *x, struct span endpoints)
{
    struct span rows = buf_span(&x->page);
    struct span attempt = {0};
    struct span endpoint = {0};

    scan_element(&rows, &attempt);
    scan_element(&endpoints, &endpoint);
    show(&x->answer, x, attempt, endpoint);
    svix_answer(x, 200);
}

static void on_attempt(struct svix_exchange *x, struct span attempt)
{
    buf_add_char(&x->page, '[');
    buf_add_span(&x->page, attempt);
    buf_add_char(&x->page, ']');
    svix_describe_page_endpoints(x, answer);
}

static void get(struct svix_exchange *x, struct span application UNUSED)
{
    run_on_attempt(x, OP_ATTEMPTS_GET, on_attempt);
}

static void expunge(struct svix_exchange *x, struct span application UNUSED)
{
    run_on_attempt(x, OP_ATTEMPTS_ERASE_REPLY, svix_answer_nothing);
}

const struct svix_action svix_list_attempts = {SVIX_FORMAT, list};
const struct svix_action svix_get_attempt = {SVIX_FORMAT, get};
const struct svix_action svix_expunge_attempt = {SVIX_FORMAT, expunge};
