#include "store/endpoint.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"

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

struct endpoint *endpoint_read(struct db_rows *row, const struct vault *vault)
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
