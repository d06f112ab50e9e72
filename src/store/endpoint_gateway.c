#include "store/endpoint_gateway.h"

#include "base/mem.h"
#include "base/parsed.h"

/* As PEM: any key up to RSA with 2,048 bits, and that key with about four certificates. */
enum {
    CHEAP_KEY_SIZE = 2000,
    CHEAP_SIZE = 8000
};

static char *copy_of(const json_t *object, const char *name)
{
    return mem_strdup(parsed_text(object, name));
}

/* A member that is absent gives NULL. */
static bool open_member(char **out, const json_t *object, const char *name,
                        const struct vault *vault, const char *tenant, struct error *err)
{
    const char *sealed = parsed_text(object, name);

    *out = sealed ? vault_open(vault, tenant, sealed, err) : NULL;
    return *out || !sealed;
}

bool endpoint_open_oauth2(struct oauth2_client **out, const json_t *stored,
                          const struct vault *vault, const char *tenant, struct error *err)
{
    if (json_object_size(stored) == 0)
        return true;

    struct oauth2_client *client = *out = NEW(struct oauth2_client);
    const char *url = parsed_text(stored, "token_url");
    const char *auth = parsed_text(stored, "client_auth");

    client->id = copy_of(stored, "client_id");
    client->scope = copy_of(stored, "scope");
    client->audience = copy_of(stored, "audience");
    client->posts_secret = span_is(span_of(auth), "post");
    if (!open_member(&client->secret, stored, "client_secret", vault, tenant, err))
        return false;
    if (!url || !client->id || !client->secret)
        return error_set(err, ERROR_INTERNAL, "its oauth2 is incomplete");
    return url_parse(&client->token_url, span_of(url), err);
}

bool endpoint_open_tls(struct endpoint_tls **out, const json_t *stored, const char *name,
                       const struct vault *vault, const char *tenant, struct error *err)
{
    struct endpoint_tls *tls = *out = NEW(struct endpoint_tls);
    struct certificate_texts *texts = &tls->for_receiver;

    texts->name = mem_strdup(name);
    texts->client_cert = copy_of(stored, "client_cert");
    texts->ca = copy_of(stored, "ca");

    bool ok = open_member(&texts->client_key, stored, "client_key", vault, tenant, err);
    size_t key_size = span_of(texts->client_key).size;

    tls->size = key_size + span_of(texts->client_cert).size + span_of(texts->ca).size;
    tls->dear = tls->size == 0 || tls->size > CHEAP_SIZE || key_size > CHEAP_KEY_SIZE;
    /* A receiver under a private authority often has its tokens issued by a public service. */
    tls->for_tokens = *texts;
    tls->for_tokens.name = mem_printf("%s tokens", name);
    tls->for_tokens.also_usual_authorities = true;
    return ok;
}

void endpoint_tls_free(struct endpoint_tls *tls)
{
    if (!tls)
        return;
    free(tls->for_tokens.name);
    free(tls->for_receiver.name);
    free(tls->for_receiver.client_cert);
    mem_free_secret(tls->for_receiver.client_key);
    free(tls->for_receiver.ca);
    free(tls);
}
