#include "api/svix/publish.h"

#include <inttypes.h>
#include <strings.h>

#include "api/meters.h"
#include "api/svix/applications.h"
#include "api/svix/errors.h"
#include "api/svix/input.h"
#include "api/svix/messages.h"
#include "api/svix/repeats.h"
#include "api/svix/serve.h"
#include "api/workload.h"
#include "base/encoding.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "fields/event.h"
#include "fields/read.h"
#include "ops/arguments.h"

#define PARAMETERS "transformationsParams"

enum {
    LONGEST_PLAIN_KEY = 200 /* a longer Idempotency-Key is stored as its digest */
};

static const struct field fields[] = {
    {"eventType", FIELD_NAME, .required = true},
    {"payload", FIELD_JSON, .check = field_check_is_object},
    {"data", FIELD_JSON, .check = field_check_is_object},
    {"eventId", FIELD_KEY, .check = svix_check_uid},
    {"channels", FIELD_NAME, .max_items = EVENT_MAX_CHANNELS, .may_be_empty = true},
    {"tags", AS_TAGS},
    {"deliverAt", FIELD_TIME},
    {"application", FIELD_JSON},
    {PARAMETERS, FIELD_JSON},
    {0},
};

/* Any other member is for a transformation, and hookd runs none. */
static const struct field parameter_fields[] = {
    {"rawPayload", FIELD_JSON},
    {"headers", FIELD_OBJECT},
    {0},
};

static bool take_content_type(json_t *event, json_t *headers, struct error *err)
{
    const char *name;
    json_t *value;

    json_object_foreach (headers, name, value) {
        if (strcasecmp(name, "content-type") != 0) {
            return error_invalid_field(err, "headers",
                                       "hookd takes only content-type for one message; set other "
                                       "headers on the endpoint");
        }
        json_object_set(event, "content_type", value);
    }
    return true;
}

/* An event that has a content type holds its body as a JSON string. */
static bool take_raw_payload(json_t *event, const json_t *parameters, struct error *err)
{
    struct span raw = svix_given_text(parameters, "rawPayload");
    struct buf string = {0};

    if (raw.data) {
        if (!field_expect_type(raw, SCAN_STRING, err))
            return error_in_field(err, "rawPayload");
        svix_copy(event, "data", parameters, "rawPayload");
        if (!parsed_member(event, "content_type"))
            json_object_set_new(event, "content_type", json_string("application/json"));
    } else if (parsed_member(event, "content_type")) {
        text_add_json(&string, svix_given_text(event, "data"));
        json_object_set_new(event, "data", json_stringn_nocheck(string.data, string.size));
        buf_free(&string);
    }
    return true;
}

static bool take_parameters(json_t *event, struct span text, struct error *err)
{
    if (!text.data)
        return true;

    json_t *parameters = mem_check(json_object());
    bool ok = field_read_object(&(struct field_reader){parameter_fields, .values = parameters},
                                text, err) &&
              take_content_type(event, parsed_member(parameters, "headers"), err) &&
              take_raw_payload(event, parameters, err);
    if (!ok && strcmp(err->code, "unknown_field") == 0) {
        const struct error unknown = *err;

        error_invalid_field(err, unknown.field, "is for a transformation, and hookd runs none");
    }
    json_decref(parameters);
    return ok || svix_place_error(err, PARAMETERS);
}

/* As in Svix, a request's key counts only together with its token. */
static void set_keys(struct svix_exchange *x)
{
    struct span header = svix_idempotency_key(x);
    bool has_event_id = parsed_member(x->body, "eventId") != NULL;
    struct buf key = {0};

    if (has_event_id)
        svix_copy(x->event, "idempotency_key", x->body, "eventId");
    if (header.size == 0)
        return;
    buf_printf(&key, SVIX_REQUEST_KEY_PREFIX "%" PRIx64 " ", op_call_key_id(x->request->call));
    if (header.size <= LONGEST_PLAIN_KEY && text_is_utf8(header) && !text_has_control(header))
        buf_add_span(&key, header);
    else
        hex_encode_sha256(&key, header);
    json_object_set_new(x->event, has_event_id ? "request_key" : "idempotency_key",
                        json_stringn_nocheck(key.data, key.size));
    buf_free(&key);
}

/* Makes the request's call a publish for the tenant, as far as that is known. */
static bool open_call(struct svix_exchange *x, struct error *err)
{
    return request_follow(x->request, OP_MESSAGES_PUBLISH, err) &&
           (!x->tenant || op_call_set_field(x->request->call, "tenant",
                                            span_of(json_string_value(x->tenant)), err));
}

static bool give_event(struct svix_exchange *x, struct error *err)
{
    return svix_give_arguments(x->request->call, OP_MESSAGES_PUBLISH, x->event, err) &&
           request_read_trace(x->request, err);
}

static bool check_body(struct svix_exchange *x, struct error *err)
{
    if (!svix_merge_spellings(x->body, "payload", "data", err))
        return false;
    if (!parsed_member(x->body, "payload"))
        return error_missing_field(err, "payload");
    x->event = mem_check(json_object());
    svix_copy(x->event, "type", x->body, "eventType");
    svix_copy(x->event, "data", x->body, "payload");
    svix_copy(x->event, "channels", x->body, "channels");
    svix_copy(x->event, "tags", x->body, "tags");
    svix_copy(x->event, "deliver_at", x->body, "deliverAt");
    set_keys(x);
    return take_parameters(x->event, svix_given_text(x->body, PARAMETERS), err) &&
           svix_check_brought_application(x, err) && (!x->tenant || give_event(x, err));
}

static void answer(struct svix_exchange *x, struct span row)
{
    svix_add_object(&x->answer, row, svix_message_view);
    svix_answer(x, 202);
}

static void add_time(struct buf *row, const char *name, usec time)
{
    svix_add_name(row, name);
    buf_printf(row, "\"%s\"", timestamp_format(time).text);
}

/* Answers as events.describe would give the event, without reading it back. */
static void answer_new(struct svix_exchange *x, const struct receipt *receipt)
{
    struct span deliver_at = svix_given_text(x->event, "deliver_at");
    struct buf row = {0};
    const char *name;
    json_t *value;
    usec time;

    buf_printf(&row, "{\"event_id\":\"%s\"", uuid_format(&receipt->event_id).text);
    add_time(&row, "created_at", uuid_time(&receipt->event_id));
    if (deliver_at.data && timestamp_parse(&time, deliver_at, &(struct error){0}))
        add_time(&row, "deliver_at", time);
    json_object_del(x->event, "deliver_at");
    if (!svix_flag(x, "with_content", true))
        json_object_del(x->event, "data");
    json_object_foreach (x->event, name, value) {
        svix_add_name(&row, name);
        svix_add_value(&row, value, strcmp(name, "data") == 0);
    }
    buf_add_char(&row, '}');
    answer(x, buf_span(&row));
    buf_free(&row);
}

static void refuse_event_id(struct svix_exchange *x)
{
    svix_refuse(x, ERROR_CONFLICT, "id_taken", "another message has this eventId");
}

static void on_recalled(struct svix_exchange *x, struct span row)
{
    if (svix_found_nothing(x))
        refuse_event_id(x);
    else if (x->failure)
        svix_fail(x, x->failure);
    else
        answer(x, row);
}

static void answer_repeat(struct svix_exchange *x)
{
    json_t *key = json_object_get(x->event, "idempotency_key");
    json_t *request_key = json_object_get(x->event, "request_key");

    if (svix_idempotency_key(x).size == 0) {
        refuse_event_id(x);
        return;
    }
    svix_try(x, OP_MESSAGES_RECALL,
             json_pack("{sO sO sO sb}", "tenant", x->tenant, "idempotency_key", key, "request_key",
                       request_key ? request_key : key, "with_data",
                       svix_flag(x, "with_content", true)),
             on_recalled);
}

static void on_published(struct svix_exchange *x, struct span none UNUSED)
{
    const struct request *request = x->request;

    if (x->result) {
        api_meters_count_publish(request->services->meters, x->result,
                                 clock_monotonic() - request->received_at);
    }
    if (x->result && !x->result->receipts->duplicate)
        answer_new(x, x->result->receipts);
    else if (x->result || strcmp(x->failure->code, "idempotency_key_reused") == 0)
        answer_repeat(x);
    else
        svix_fail(x, x->failure);
}

static void on_application_made(struct svix_exchange *x, struct span row)
{
    struct error err;

    x->tenant = svix_member_value(row, "tenant");
    if (open_call(x, &err) && give_event(x, &err))
        svix_try_call(x, on_published);
    else
        svix_fail(x, &err);
}

static void start(struct svix_exchange *x, struct span none UNUSED)
{
    if (x->tenant)
        svix_try_call(x, on_published);
    else
        svix_make_brought_application(x, on_application_made);
}

static void on_resolved(struct svix_exchange *x, struct span tenant)
{
    struct error err;

    if (x->failure && !svix_found_nothing(x)) {
        svix_fail(x, x->failure);
        return;
    }
    if (tenant.data)
        x->tenant = mem_check(json_stringn_nocheck(tenant.data, tenant.size));
    workload_release(x->request->services->workload, x->request);
    if (open_call(x, &err))
        request_accept_body(x->request);
    else
        svix_fail(x, &err);
}

/* The tenant is found before the body is read, so that reading it is charged to that tenant. */
static void prepare(struct svix_exchange *x)
{
    svix_try(x, OP_APPLICATIONS_RESOLVE,
             json_pack("{sO}", "application", json_object_get(x->path, "app_id")), on_resolved);
}

const struct svix_action svix_create_message = {SVIX_FORMAT, start, fields, .check = check_body,
                                                .prepare = prepare};
