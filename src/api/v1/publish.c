#include "api/v1/publish.h"

#include "api/meters.h"
#include "api/request.h"
#include "base/scan.h"
#include "ops/arguments.h"

#define KEY_FIELD "idempotency_key"

static bool read_key_header(struct request *request, struct error *err)
{
    struct span header = span_trim(span_of(http_header(request->http, "idempotency-key")));

    if (!header.data)
        return true;

    const char *in_body = op_call_given(request->call, KEY_FIELD);
    if (!in_body)
        return op_call_set_field(request->call, KEY_FIELD, header, err);
    if (span_is(header, in_body))
        return true;
    return error_invalid_field(err, KEY_FIELD, "differs from the Idempotency-Key header");
}

static bool read_one(struct request *request, struct span body, struct error *err)
{
    struct error in_body;

    if (!request_read_fields(request, body, err) || !request_read_trace(request, err))
        return false;
    if (read_key_header(request, err))
        return true;
    /* A fault in the body is told before one in the header. */
    if (!op_call_check_fields(request->call, &in_body))
        *err = in_body;
    return false;
}

static bool read_array(struct op_call *call, struct span body, struct error *err)
{
    struct span rest;

    if (!scan_document(&rest, body, 2, err))
        return false;
    for (struct span value; scan_element(&rest, &value);) {
        if (!op_call_add_item(call, value, err))
            return false;
    }
    return true;
}

static bool read_lines(struct op_call *call, struct scanner *lines, struct error *err)
{
    struct span value;
    long index = 0;

    do {
        if (!scan_next(&value, lines, 1, err)) {
            err->index = index;
            return false;
        }
        if (!op_call_add_item(call, value, err))
            return false;
        index++;
    } while (!scan_done(lines));
    return true;
}

static bool read_batch(struct request *request, struct span body, struct error *err)
{
    struct scanner lines;

    if (http_header(request->http, "idempotency-key"))
        return error_invalid_field(err, KEY_FIELD,
                                   "in a batch, give each event its own instead of the header");
    if (!request_read_trace(request, err) || !scan_open(&lines, body, err))
        return false;
    if (span_starts_with(span_trim(lines.document), "["))
        return read_array(request->call, body, err);
    return read_lines(request->call, &lines, err);
}

static void add_receipt(struct buf *json, const struct receipt *receipt)
{
    buf_printf(json, "{\"event_id\":\"%s\",\"deliveries\":%u,\"duplicate\":%s}",
               uuid_format(&receipt->event_id).text, receipt->deliveries,
               receipt->duplicate ? "true" : "false");
}

static void count_and_answer(struct request *request, struct op_result *result)
{
    api_meters_count_publish(request->services->meters, result,
                             clock_monotonic() - request->received_at);
    request_answer(request, result);
}

static void answer_one(struct request *request, struct op_result *result)
{
    add_receipt(&result->body, result->receipts);
    result->existed = result->receipts->duplicate;
    count_and_answer(request, result);
}

static void answer_batch(struct request *request, struct op_result *result)
{
    buf_add_text(&result->body, "{\"data\":[");
    for (size_t i = 0; i < result->receipt_count; i++) {
        if (i > 0)
            buf_add_char(&result->body, ',');
        add_receipt(&result->body, &result->receipts[i]);
    }
    buf_add_text(&result->body, "]}");
    count_and_answer(request, result);
}

const struct route_format publish_one_format = {read_one, answer_one};
const struct route_format publish_batch_format = {read_batch, answer_batch};
