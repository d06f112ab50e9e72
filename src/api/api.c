#include "api/api.h"

#include "api/call.h"
#include "api/events.h"
#include "base/mem.h"
#include "base/scan.h"
#include "store/fingerprinter.h"
#include "store/ingest.h"
#include "store/keyring.h"

enum {
    SMALL_BODY_SIZE = 512 * KIB,
    EVENT_FIELDS_SIZE = 64 * KIB
};

static bool refuse_method(const struct call *call, struct error *err)
{
    struct http_request *request = call->request;
    struct buf allowed = {0};
    struct http_match match;

    for (const struct route *route = routes; route->method; route++) {
        if (http_path_match(&match, route->path, http_path(request)))
            buf_printf(&allowed, "%s%s", allowed.size > 0 ? ", " : "", route->method);
    }
    if (allowed.size == 0)
        return call_refuse_path(call, err);
    http_add_header(request, "allow", buf_text(&allowed));
    error_set(err, ERROR_METHOD, "this path takes %s, not %s", buf_text(&allowed),
              http_method(request));
    buf_free(&allowed);
    return false;
}

static bool find_route(struct call *call, struct error *err)
{
    for (const struct route *route = routes; route->method; route++) {
        if (strcmp(route->method, http_method(call->request)) == 0 &&
            http_path_match(&call->match, route->path, http_path(call->request))) {
            call->route = route;
            return true;
        }
    }
    return refuse_method(call, err);
}

static bool read_capture(struct call *call, const struct http_capture *capture, struct error *err)
{
    const struct field *field = field_find(route_captures, capture->name);
    struct buf text = {0};
    bool ok = http_path_decode(&text, capture->value)
                  ? field_read_text(call->args, field, buf_span(&text), err)
                  : error_set(err, ERROR_INVALID, "the path has a %% that starts no escape");

    buf_free(&text);
    /* What cannot be an id names nothing. Only a PUT chooses a name, and may choose badly. */
    return ok || (strcmp(call->route->method, "PUT") != 0 && call_refuse_path(call, err));
}

struct parameters {
    struct call *call;
    struct error *err;
};

static bool read_parameter(struct span name, struct span value, void *arg)
{
    const struct parameters *reading = arg;
    const struct field *fields = reading->call->route->query;
    const struct field *field = field_find(fields, name);

    if (!field)
        return field_refuse_unknown(fields, name, "parameter", reading->err);
    return field_read_text(reading->call->args, field, value, reading->err);
}

static bool read_head(struct call *call, struct error *err)
{
    for (size_t i = 0; i < call->match.count; i++) {
        if (!read_capture(call, &call->match.captures[i], err))
            return false;
    }
    if (!access_sees(&call->principal, call_text(call, "tenant")))
        return call_refuse_path(call, err);
    /* Probes and browsers add parameters of their own to the pages that need no key. */
    if (call->route->needs != PERMIT_ANYONE &&
        !http_each_parameter(call->request, read_parameter, &(struct parameters){call, err}))
        return false;
    if (call->principal.scope)
        json_object_set_new(call->args, "scope", json_string(call->principal.scope));
    return call->route->offline || call_check_ready(call, err);
}

static size_t max_body_of(const struct call *call)
{
    size_t one_event = call->api->config->max_event_size + EVENT_FIELDS_SIZE;

    switch (call->route->body_size) {
    case BODY_EVENT:
        return one_event;
    case BODY_BATCH:
        return EVENTS_MAX_BATCH_SIZE;
    case BODY_SMALL:
        break;
    }
    return SMALL_BODY_SIZE;
}

static void on_admitted(struct call *call)
{
    struct error err;

    if (read_head(call, &err))
        http_accept_body(call->request, max_body_of(call));
    else
        http_respond_error(call->request, &err);
}

static void on_headers(struct http_request *request, void *arg)
{
    struct call *call = NEW(struct call);
    struct error err;

    *call = (struct call){.api = arg, .request = request, .args = mem_check(json_object())};
    http_set_context(request, call);
    if (find_route(call, &err))
        access_admit(call, on_admitted);
    else
        http_respond_error(request, &err);
}

static bool read_body(struct call *call, struct error *err)
{
    const struct route *route = call->route;
    bool optional = !route->body || !route->body[0].required;

    if (route->body_size == BODY_BATCH)
        return true;
    if (optional && span_trim(call->body).size == 0)
        call->body = span_of("{}");
    return scan_document(&call->body, call->body, 1, err) &&
           call_read_fields(call, call->args, call->body, err);
}

static void on_body(struct http_request *request, struct span body, void *arg UNUSED)
{
    struct call *call = http_context(request);
    struct error err;

    call->body = body;
    call->received_at = clock_monotonic();
    if (read_body(call, &err))
        call->route->handle(call);
    else
        call_fail(call, &err);
}

static void free_call(void *context)
{
    struct call *call = context;

    json_decref(call->args);
    free(call);
}

struct api *api_new(struct event_base *loop, const struct api_options *options, struct error *err)
{
    const struct config *config = options->config;
    struct api *api = NEW(struct api);

    api->config = config;
    api->options = *options;
    api->db = db_new(loop, &(struct db_options){.url = config->database_url,
                                                .purpose = "api",
                                                .connections = 4,
                                                .max_waiting = 1000,
                                                .deadline = 5 * SECOND});
    api->ingest = ingest_new(loop, config->database_url, options->on_due_event, options->arg);
    api->keyring = keyring_new(loop, config->database_url);
    api->fingerprinter = fingerprinter_new(loop);
    scrapes_init(&api->scrapes, loop, config->database_url);
    api->server =
        http_server_new(loop,
                        &(struct http_options){.listen = config->listen,
                                               .tls_cert = config->tls_cert,
                                               .tls_key = config->tls_key,
                                               .share_port = config->share_port,
                                               .max_connections = options->max_connections},
                        &(struct http_handler){on_headers, on_body, free_call, api}, err);
    if (api->server)
        return api;
    api_free(api);
    return NULL;
}

void api_set_ready(struct api *api)
{
    api->ready = true;
}

const char *api_url(const struct api *api)
{
    return http_server_url(api->server);
}

bool api_reload_tls(struct api *api, const char *cert_path, const char *key_path, struct error *err)
{
    return http_server_reload_tls(api->server, cert_path, key_path, err);
}

void api_drain(struct api *api, void (*drained)(void *arg), void *arg)
{
    http_server_drain(api->server, drained, arg);
}

void api_free(struct api *api)
{
    if (!api)
        return;
    /* These answer what is still open, so the server goes last. */
    keyring_free(api->keyring);
    ingest_free(api->ingest);
    scrapes_free(&api->scrapes);
    db_free(api->db);
    fingerprinter_free(api->fingerprinter);
    http_server_free(api->server);
    free(api->openapi);
    free(api);
}
