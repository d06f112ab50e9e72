#include "ops/attempts.h"

#include "base/mem.h"
#include "base/parsed.h"
#include "base/text.h"
#include "db/json.h"
#include "dispatch/send/request.h"
#include "fields/secret.h"
#include "ops/call.h"
#include "ops/payloads.h"
#include "policy/header_object.h"
#include "store/fingerprinter.h"

#define ERASED "The event's data has been erased."
#define PRUNED "The event is past its retention."
#define OLD_DAEMON "hookd 0.1.0 made this attempt, and did not record it."
#define LEASE_EXPIRED "The attempt's lease expired before its daemon had recorded it."

/* An attempt's JSON, open for what is rebuilt, and what that needs once the rows are gone. */
struct showing {
    struct op_call *call;
    struct op_result result;
    struct buf unknown; /* the members of "unknown" */
    struct endpoint *endpoint;
    struct request request;
    struct buf body, body_as_json;
    char *user_agent;

    /* Why each of these is not known; else NULL. */
    const char *no_body, *no_headers, *no_time, *no_secret;
};

static void say_unknown(struct showing *showing, const char *part, const char *why)
{
    buf_printf(&showing->unknown, "%s\"%s\":", showing->unknown.size > 0 ? "," : "", part);
    text_add_json(&showing->unknown, span_of(why));
}

/* Takes `value`. */
static void add_member(struct buf *json, const char *name, json_t *value)
{
    buf_printf(json, ",\"%s\":", name);
    parsed_write(json, value);
    json_decref(value);
}

static void add_response_headers(struct showing *showing, struct db_rows *row)
{
    struct span lines = db_named_bytes(row, "_response_headers");
    bool expected = db_seek(row, "_has_response_headers") && db_read_bool(row);
    bool is_shown = lines.data && expected && !showing->call->caller.hides_payloads;
    json_t *headers = is_shown ? header_object_of(lines) : json_null();
    const char *why = showing->no_headers ? showing->no_headers
                      : showing->no_time  ? showing->no_time
                                          : ERASED;

    if (expected && showing->call->caller.hides_payloads)
        say_unknown(showing, "response_headers", PAYLOADS_HIDDEN);
    else if (expected && !lines.data)
        say_unknown(showing, "response_headers", why);
    else if (expected && db_seek(row, "_response_headers_truncated") && db_read_bool(row))
        say_unknown(showing, "response_headers", "Some were too large to be kept whole.");
    add_member(&showing->result.body, "response_headers", headers);
}

/* Completes `lines`, which the builder made, with the two headers that libcurl adds. */
static void add_framing(const struct showing *showing, struct buf *lines, size_t body_size)
{
    const struct url *url = &showing->endpoint->url;
    const char *host = url->target + strlen(url->scheme) + strlen("://");

    buf_printf(lines, "host: %.*s\n", (int)(url_path_and_query(url) - host), host);
    if (!showing->no_body)
        buf_printf(lines, "content-length: %zu\n", body_size);
}

static json_t *request_headers(struct showing *showing, struct buf *lines, size_t body_size)
{
    const char *no_signature = showing->no_body   ? showing->no_body
                               : showing->no_time ? showing->no_time
                                                  : showing->no_secret;

    if (!showing->endpoint->pull)
        add_framing(showing, lines, body_size);

    json_t *headers = header_object_of(buf_span(lines));
    if (json_object_get(headers, "authorization"))
        json_object_set_new(headers, "authorization", json_string(FIELD_MASK));
    if (showing->no_time) {
        json_object_del(headers, "webhook-timestamp");
        say_unknown(showing, "request.headers.webhook-timestamp", showing->no_time);
    }
    if (no_signature)
        say_unknown(showing, "request.headers.webhook-signature", no_signature);
    return headers;
}

static void add_request(struct showing *showing, const struct payload *payload)
{
    struct buf *json = &showing->result.body;
    struct buf lines = {0};
    struct span body = buf_span(&showing->body);

    showing->request.payload = payload;
    if (showing->no_body || showing->no_time || showing->no_secret)
        showing->request.signing = SIGN_NOT_AT_ALL;
    if (showing->no_headers)
        say_unknown(showing, "request.headers", showing->no_headers);
    else
        request_build_headers(&lines, &showing->request, body);

    buf_add_text(json, ",\"request\":{\"method\":\"POST\"");
    add_member(json, "headers",
               showing->no_headers ? json_null() : request_headers(showing, &lines, body.size));
    buf_add_text(json, ",\"body\":");
    if (showing->no_body) {
        buf_add_text(json, "null");
        say_unknown(showing, "request.body", showing->no_body);
    } else {
        buf_add_span(json, buf_span(&showing->body_as_json));
    }
    buf_add_char(json, '}');
    buf_free(&lines);
}

static void finish_showing(enum shaping_end end, const struct payload *payload, void *arg)
{
    struct showing *showing = arg;

    /* Such an attempt is recorded only if its daemon stopped before it could say so. */
    if (end == SHAPING_TOO_LARGE)
        showing->no_body = "The template made it too large to be sent.";
    if (end != SHAPING_DROPPED) {
        add_request(showing, payload);
        buf_printf(&showing->result.body, ",\"unknown\":{%s}}", buf_text(&showing->unknown));
        op_finish(showing->call, &showing->result);
    } else {
        op_fail_as_overloaded(showing->call);
        buf_free(&showing->result.body);
    }
    endpoint_release(showing->endpoint);
    buf_free(&showing->unknown);
    buf_free(&showing->body);
    buf_free(&showing->body_as_json);
    free(showing->user_agent);
    free(showing);
}

static void build_body(const struct payload *payload, void *arg)
{
    struct showing *showing = arg;
    const struct shaping shaping = {.shape = showing->endpoint->shape,
                                    .tenant = showing->endpoint->tenant,
                                    .body = &showing->body,
                                    .done = finish_showing,
                                    .arg = showing,
                                    .json = &showing->body_as_json};

    if (payload && !showing->no_body)
        shaper_submit(showing->call->services->shaper, &shaping, payload);
    else
        finish_showing(payload ? SHAPING_DONE : SHAPING_DROPPED, payload, showing);
}

static void find_gaps(struct showing *showing, struct db_rows *attempt,
                      const struct payload *payload)
{
    struct span unrecorded = db_named_bytes(attempt, "_unrecorded");

    if (showing->call->caller.hides_payloads)
        showing->no_body = PAYLOADS_HIDDEN;
    else if (!payload->data.data)
        showing->no_body = payload->type ? ERASED : PRUNED;
    else if (!showing->endpoint->shape)
        showing->no_body = "This daemon is too old for the endpoint's format.";
    if (span_is(unrecorded, "old_daemon"))
        showing->no_headers = OLD_DAEMON;
    else if (!showing->endpoint->usable)
        showing->no_headers = "This daemon cannot open the endpoint's secrets.";
    /* A pull is signed with the time of its claim, which is always known. */
    if (span_is(unrecorded, "lease_expired") && !showing->endpoint->pull)
        showing->no_time = LEASE_EXPIRED;
    if (!showing->endpoint->signer)
        showing->no_secret = "A secret that signed it is no longer stored as it was.";
}

static void show_attempt(struct op_call *call, const struct db_result *result)
{
    struct db_rows attempt;
    struct db_rows event = db_rows_of(result, 0);
    struct db_rows endpoint = db_rows_of(result, 1);
    struct error err;

    if (!op_find_row(&attempt, call, result))
        return;
    /* Retention may have come between the statements. */
    if (!db_next(&event) || !db_next(&endpoint)) {
        op_refuse_object(&err);
        op_fail(call, &err);
        return;
    }

    struct payload payload = payload_read(&event);
    if (call->caller.hides_payloads)
        payload.data = (struct span){0};

    struct showing *showing = NEW(struct showing);
    showing->call = call;
    showing->endpoint = endpoint_read(&endpoint, &call->services->config->encryption_key);
    showing->user_agent = mem_printf("hookd/%s", db_named_text(&attempt, "_release"));
    showing->request = (struct request){
        .endpoint = showing->endpoint,
        .number = db_decode_int(db_named_bytes(&attempt, "number")),
        .now = db_seek(&attempt, "started_at") ? db_read_time(&attempt) : 0,
        .user_agent = showing->user_agent,
    };
    find_gaps(showing, &attempt, &payload);
    db_row_to_open_json(&showing->result.body, &attempt);
    add_response_headers(showing, &attempt);
    if (payload.data.data && request_needs_fingerprint(showing->endpoint, false))
        fingerprinter_submit(call->services->fingerprinter, &payload, showing->endpoint->tenant,
                             build_body, showing);
    else
        build_body(&payload, showing);
}

void attempts_get(struct op_call *call)
{
    op_query(call, call->op->sql, show_attempt);
}
