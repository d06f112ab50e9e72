#include "cli/client_access.h"

#include "base/mem.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/local_daemon.h"
#include "config/file.h"
#include "net/tls.h"

static const struct client_peer hookd_peer = {
    "hookd", "--url or HOOKD_URL", "HOOKD_KEY", "--key-file", "--ca-file", "",
};

static bool read_url(struct client_access *access, const char *text, struct error *err)
{
    struct url url;

    if (!url_parse(&url, span_of(text), err))
        return error_wrap(err, "%s", access->peer->url_option);

    size_t size = strlen(url.target);
    bool plain = !url.credentials && !strchr(url.target, '?');
    while (url.target[size - 1] == '/')
        size--;

    size_t path_size = strlen(access->peer->api_path);
    if (span_starts_with(span_of(url.target + size - path_size), access->peer->api_path))
        size -= path_size;
    access->base = mem_copy(url.target, size);
    url_free(&url);
    return plain || error_set(err, ERROR_INVALID, "%s: must have no credentials or query",
                              access->peer->url_option);
}

static bool read_key(struct client_access *access, const struct client_options *options,
                     struct span key, struct error *err)
{
    const struct client_peer *peer = access->peer;

    if (options->key && options->key_file)
        return error_set(err, ERROR_INVALID, "give either --key or --key-file");
    if (!options->key_file && key.size == 0)
        return error_set(err, ERROR_INVALID, "a key is needed: set %s, or use %s",
                         peer->key_variable, peer->key_file_option);
    access->key =
        options->key_file ? file_read_secret(options->key_file, err) : mem_copy(key.data, key.size);
    if (!access->key)
        return error_wrap(err, "%s: %s", peer->key_file_option, options->key_file);
    return !text_has_control(span_of(access->key)) ||
           error_set(err, ERROR_INVALID, "the key must be one line of text");
}

/* The settings stand in for what is missing. A URL that the user gave may be anyone's, so it gets
 * their admin_key only if the user named the settings too. */
static bool read_url_and_key(struct client_access *access, const struct client_options *options,
                             struct error *err)
{
    struct span key =
        span_trim(span_of(options->key ? options->key : getenv(access->peer->key_variable)));

    if (access->peer != &hookd_peer)
        return read_url(access, options->url, err) && read_key(access, options, key, err);

    bool wants_key = key.size == 0 && !options->key_file && (!options->url || options->config);
    struct local_daemon local = {0};
    bool ok =
        (options->url && !wants_key) || local_daemon_find(&local, options->config, wants_key, err);

    ok = ok && read_url(access, options->url ? options->url : local.url, err) &&
         read_key(access, options, wants_key ? span_of(local.admin_key) : key, err);
    local_daemon_free(&local);
    return ok;
}

/* libcurl would find out only when it connects, which would pass for an outage. */
static bool check_ca_file(const struct client_access *access, const struct client_options *options,
                          struct error *err)
{
    const char *path = options->ca_file;

    if (!path)
        return true;

    struct tls *trust = tls_new(path, NULL, err);
    bool loaded = trust != NULL;

    tls_free(trust);
    return loaded || error_wrap(err, "%s", access->peer->ca_file_option);
}

bool client_access_read(struct client_access *access, const struct client_options *options,
                        struct error *err)
{
    *access = (struct client_access){.peer = options->peer ? options->peer : &hookd_peer};
    return read_url_and_key(access, options, err) && check_ca_file(access, options, err);
}

void client_access_free(struct client_access *access)
{
    mem_free_secret(access->key);
    free(access->base);
}
