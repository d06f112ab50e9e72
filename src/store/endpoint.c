#include "store/endpoint.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "sql/embedded.h"

static const char *const status_names[] = {"active", "paused", "disabled", "deleted", NULL};

/* The columns that take work to read, borrowed from the row. */
struct sealed {
    const struct vault *vault;
    const char *url, *url_credentials, *reconcile_url, *reconcile_credentials;
    const char *headers, *signature, *signature_format, *secret, *old_secrets;
};

static json_t *parse(const char *json)
{
    return json ? json_loads(json, 0, NULL) : NULL;
}

static bool open_url(struct url *url, const struct endpoint *endpoint, const struct vault *vault,
                     const char *text, const char *credentials, struct error *err)
{
    if (!text)
        return true;
    if (!url_parse(url, span_of(text), err))
        return false;
    if (credentials)
        url->credentials = vault_open(vault, endpoint->tenant, credentials, err);
    return !credentials || url->credentials;
}

static bool open_headers(struct endpoint *endpoint, const struct sealed *sealed, struct error *err)
{
    json_t *headers = parse(sealed->headers);
    const char *name;
    json_t *value;
    bool ok = true;

    if (json_object_size(headers) > 0)
        endpoint->headers = mem_zalloc(json_object_size(headers), sizeof *endpoint->headers);
    json_object_foreach (headers, name, value) {
        char *text = vault_open(sealed->vault, endpoint->tenant, json_string_value(value), err);

        endpoint->headers[endpoint->header_count++] =
            (struct endpoint_header){mem_strdup(name), text};
        ok = ok && text;
    }
    json_decref(headers);
    return ok;
}

static bool add_secret(struct endpoint *endpoint, const struct vault *vault, const char *sealed,
                       usec until, struct error *err)
{
    char *secret = vault_open(vault, endpoint->tenant, sealed, err);
    bool ok = secret && signer_add_secret(endpoint->signer, secret, until, err);

    mem_free_secret(secret);
    return ok;
}

static bool open_signer(struct endpoint *endpoint, const struct sealed *sealed, struct error *err)
{
    json_t *format = parse(sealed->signature_format);
    json_t *old_secrets = parse(sealed->old_secrets);

    endpoint->signer = signer_new(signature_scheme_named(sealed->signature), format, err);

    bool ok = endpoint->signer && add_secret(endpoint, sealed->vault, sealed->secret, NEVER, err);
    for (size_t i = 0; ok && i < json_array_size(old_secrets); i++) {
        const json_t *old = json_array_get(old_secrets, i);

        ok = add_secret(endpoint, sealed->vault, json_string_value(json_object_get(old, "secret")),
                        json_integer_value(json_object_get(old, "until")), err);
    }
    json_decref(format);
    json_decref(old_secrets);
    return ok;
}

static void open_all(struct endpoint *endpoint, const struct sealed *sealed)
{
    struct error err;

    endpoint->usable = open_url(&endpoint->url, endpoint, sealed->vault, sealed->url,
                                sealed->url_credentials, &err) &&
                       open_url(&endpoint->reconcile_url, endpoint, sealed->vault,
                                sealed->reconcile_url, sealed->reconcile_credentials, &err) &&
                       open_headers(endpoint, sealed, &err) && open_signer(endpoint, sealed, &err);
    if (!endpoint->usable) {
        log_error("the deliveries of endpoint %s must wait: %s", id_format("ep", endpoint->id).text,
                  err.detail);
    }
}

static usec read_time_or_zero(struct db_rows *row)
{
    usec time = db_read_time(row);

    return time == NEVER ? 0 : time;
}

static void read_health(struct stored_health *stored, struct db_rows *row)
{
    stored->epoch = db_read_int(row);
    stored->health.failures = (unsigned)db_read_int(row);
    stored->health.distress = (unsigned)db_read_int(row);
    stored->health.failing_since = read_time_or_zero(row);
    stored->health.last_success_at = read_time_or_zero(row);
    stored->health.probe_gap = db_read_duration(row);
    stored->health.next_probe_at = read_time_or_zero(row);
    stored->health.hold_until = read_time_or_zero(row);
}

struct endpoint *endpoint_read(struct stored_health *health, struct db_rows *row,
                               const struct vault *vault)
{
    struct endpoint *endpoint = NEW(struct endpoint);
    struct sealed sealed = {.vault = vault};

    endpoint->references = 1;
    endpoint->id = db_read_int(row);
    endpoint->version = db_read_int(row);
    endpoint->tenant = mem_strdup(db_read_text(row));
    endpoint->status = (enum endpoint_status)text_index_of(status_names, db_read_text(row));
    endpoint->timeout = db_read_duration(row);
    endpoint->max_concurrency = (unsigned)db_read_int(row);
    endpoint->rate_limit = db_read_real(row);
    endpoint->data_only = db_read_bool(row);
    endpoint->send_fingerprint = db_read_bool(row);
    sealed.url = db_read_text(row);
    sealed.url_credentials = db_read_text(row);
    sealed.reconcile_url = db_read_text(row);
    sealed.reconcile_credentials = db_read_text(row);
    sealed.headers = db_read_text(row);
    sealed.signature = db_read_text(row);
    sealed.signature_format = db_read_text(row);
    sealed.secret = db_read_text(row);
    sealed.old_secrets = db_read_text(row);
    read_health(health, row);
    if (endpoint->status == ENDPOINT_ACTIVE)
        open_all(endpoint, &sealed);
    return endpoint;
}

struct endpoint *endpoint_hold(struct endpoint *endpoint)
{
    endpoint->references++;
    return endpoint;
}

void endpoint_release(struct endpoint *endpoint)
{
    if (!endpoint || --endpoint->references > 0)
        return;
    for (size_t i = 0; i < endpoint->header_count; i++) {
        free(endpoint->headers[i].name);
        mem_free_secret(endpoint->headers[i].value);
    }
    free(endpoint->headers);
    signer_free(endpoint->signer);
    url_free(&endpoint->url);
    url_free(&endpoint->reconcile_url);
    free(endpoint->tenant);
    free(endpoint);
}

void health_news_clear(struct health_news *news)
{
    free(news->last_error);
    free(news->ended_error);
    *news = (struct health_news){0};
}

struct health_columns health_add_save(struct db_call *call, unsigned alert_after_failures)
{
    db_call_add(call, &sql_health_save);
    db_bind_int(call, "alert_after_failures", alert_after_failures);
    return (struct health_columns){
        .endpoint_ids = db_bind_array(call, "endpoint_ids", DB_INT64),
        .epochs = db_bind_array(call, "epochs", DB_INT32),
        .failures = db_bind_array(call, "failures", DB_INT32),
        .distress = db_bind_array(call, "distress", DB_INT32),
        .failing_since = db_bind_array(call, "failing_since", DB_TIME),
        .last_successes = db_bind_array(call, "last_successes", DB_TIME),
        .last_errors = db_bind_array(call, "last_errors", DB_TEXT),
        .probe_gaps = db_bind_array(call, "probe_gaps", DB_DURATION),
        .next_probes = db_bind_array(call, "next_probes", DB_TIME),
        .holds = db_bind_array(call, "holds", DB_TIME),
        .ended_since = db_bind_array(call, "ended_since", DB_TIME),
        .ended_errors = db_bind_array(call, "ended_errors", DB_TEXT),
    };
}

static void add_unless_zero(struct db_argument *column, usec value)
{
    db_add_number(column, value == 0 ? NEVER : value);
}

void health_add_row(const struct health_columns *columns, int64_t endpoint_id,
                    const struct stored_health *stored, const struct health_news *news)
{
    const struct health *health = &stored->health;

    db_add_number(columns->endpoint_ids, endpoint_id);
    db_add_number(columns->epochs, stored->epoch);
    db_add_number(columns->failures, health->failures);
    db_add_number(columns->distress, health->distress);
    add_unless_zero(columns->failing_since, health->failing_since);
    add_unless_zero(columns->last_successes, health->last_success_at);
    db_add_text(columns->last_errors, news->last_error);
    add_unless_zero(columns->probe_gaps, health->probe_gap);
    add_unless_zero(columns->next_probes, health->next_probe_at);
    add_unless_zero(columns->holds, health->hold_until);
    add_unless_zero(columns->ended_since, news->ended_since);
    db_add_text(columns->ended_errors, news->ended_error);
}
