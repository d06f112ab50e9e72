#include "ops/events.h"

#include "base/mem.h"
#include "base/parsed.h"
#include "base/quantity.h"
#include "base/scan.h"
#include "db/json.h"
#include "fields/endpoint.h"
#include "fields/event.h"
#include "ops/call.h"
#include "ops/page.h"
#include "ops/rates.h"
#include "store/fingerprinter.h"
#include "store/ingest.h"
#include "telemetry/telemetry.h"

static const char *const inclusions[] = {"deliveries", NULL};

const struct field event_filters[] = {
    {"tenant", FIELD_NAME},
    {"type", FIELD_NAME},
    {"type_pattern", FIELD_NAME, .check = endpoint_check_type_pattern},
    {"reference", FIELD_KEY},
    {"idempotency_key", FIELD_KEY},
    {"include", FIELD_CHOICE, .choices = inclusions},
    {.more = page_fields},
};

bool events_check_size(const struct op_call *call, const json_t *event, struct error *err)
{
    size_t size = json_string_length(json_object_get(event, "data"));
    size_t most = call->max_event_size;

    if (size <= most)
        return true;
    error_set(err, ERROR_TOO_LARGE, "is %zu bytes, and max_event_size is %s", size,
              size_format(most).text);
    return error_in_field(err, "data");
}

bool events_check_contents(const json_t *event, struct error *err)
{
    const json_t *data = json_object_get(event, "data");
    struct span value = {json_string_value(data), json_string_length(data)};
    struct buf contents = {0};

    if (!value.data || !json_is_string(json_object_get(event, "content_type")))
        return true;

    bool ok = scan_type_of(value) == SCAN_STRING
                  ? scan_unescape(&contents, value) ||
                        error_set(err, ERROR_INVALID,
                                  "must not contain half of a surrogate pair when there is a "
                                  "content_type")
                  : error_set(err, ERROR_INVALID, "must be a string when there is a content_type");
    buf_free(&contents);
    return ok || error_in_field(err, "data");
}

bool events_check(const struct op_call *call, const json_t *event, struct error *err)
{
    if (strcmp(parsed_text(event, "tenant"), RESERVED_TENANT) == 0) {
        error_set(err, ERROR_FORBIDDEN, "\"" RESERVED_TENANT "\" is reserved for alerts");
        return error_in_field(err, "tenant");
    }
    return events_check_size(call, event, err) && events_check_contents(event, err);
}

/* The trace of a batch as a whole goes to each of its events that has none of its own. */
static void share_trace(const struct op_call *call)
{
    json_t *parent = json_object_get(call->values, "traceparent");
    json_t *state = json_object_get(call->values, "tracestate");

    for (size_t i = 0; parent && i < json_array_size(call->items); i++) {
        json_t *event = json_array_get(call->items, i);

        if (json_string_length(json_object_get(event, "traceparent")) == 0) {
            json_object_set(event, "traceparent", parent);
            json_object_set(event, "tracestate", state ? state : json_null());
        }
    }
}

/* The caller owns the array. */
static json_t *events_of(const struct op_call *call)
{
    return call->op->batch ? json_incref(call->items) : mem_check(json_pack("[O]", call->values));
}

/* Takes either the receipts or an error. */
static void report_publish(const struct op_call *call, const struct receipt *receipts,
                           const struct error *err)
{
    if (!telemetry_exports_spans(call->services->telemetry))
        return;

    json_t *events = events_of(call);
    usec duration = clock_monotonic() - call->submitted_at;

    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        const struct receipt receipt = err ? (struct receipt){0} : receipts[i];

        telemetry_add_publish(
            call->services->telemetry,
            &(struct publish_report){.tenant = parsed_text(event, "tenant"),
                                     .type = parsed_text(event, "type"),
                                     .traceparent = parsed_text(event, "traceparent"),
                                     .tracestate = parsed_text(event, "tracestate"),
                                     .duration = duration,
                                     .error = err ? err->code : NULL,
                                     .event_id = receipt.event_id,
                                     .deliveries = receipt.deliveries,
                                     .duplicate = receipt.duplicate});
    }
    json_decref(events);
}

static void fail_publish(struct op_call *call, const struct error *err)
{
    struct error failure = *err;

    report_publish(call, NULL, err);
    if (!call->op->batch)
        failure.index = -1;
    op_fail(call, &failure);
}

static void on_published(const struct receipt *receipts, const struct error *err, void *arg)
{
    struct op_call *call = arg;

    if (err && err->kind == ERROR_UNAVAILABLE) {
        json_t *events = events_of(call);

        rates_return_events(call->services->rates, events);
        json_decref(events);
    }
    if (err) {
        fail_publish(call, err);
        return;
    }
    report_publish(call, receipts, NULL);
    op_finish(call, &(struct op_result){
                        .receipts = receipts,
                        .receipt_count = call->op->batch ? json_array_size(call->items) : 1,
                    });
}

void events_publish(struct op_call *call)
{
    json_t *events = events_of(call);
    const struct ingest_key key = {call->caller.id, call->admitted_at};
    struct error err;

    call->submitted_at = clock_monotonic();
    share_trace(call);
    if (rates_take_events(call->services->rates, events, &err))
        ingest_submit(call->services->ingest, events, key, on_published, call);
    else
        fail_publish(call, &err);
    json_decref(events);
}

/* An event's JSON, open for its fingerprint. */
struct showing {
    struct op_call *call;
    struct op_result result;
};

static void on_fingerprinted(const struct payload *payload, void *arg)
{
    struct showing *showing = arg;

    if (payload) {
        buf_printf(&showing->result.body, ",\"fingerprint\":\"%s\"}", payload->fingerprint);
        op_finish(showing->call, &showing->result);
    } else {
        op_fail_as_overloaded(showing->call);
        buf_free(&showing->result.body);
    }
    free(showing);
}

static void finish_with_event(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;
    struct op_result shown = {0};

    if (!op_find_row(&row, call, result))
        return;
    db_row_to_open_json(&shown.body, &row);

    struct payload payload = {.type = db_named_text(&row, "type"),
                              .data = db_named_bytes(&row, "data"),
                              .key_fields = db_named_text(&row, "_key_fields")};
    if (payload.data.data) {
        struct showing *showing = NEW(struct showing);

        *showing = (struct showing){call, shown};
        /* The data is the last column shown, so the body ends with the very same bytes. */
        payload.data = span_after(buf_span(&shown.body), shown.body.size - payload.data.size);
        fingerprinter_lend(call->services->fingerprinter, &payload, db_named_text(&row, "tenant"),
                           on_fingerprinted, showing);
    } else {
        buf_add_text(&shown.body, ",\"fingerprint\":null}");
        op_finish(call, &shown);
    }
}

void events_get(struct op_call *call)
{
    op_query(call, call->op->sql, finish_with_event);
}
