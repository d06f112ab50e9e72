/* A URL that is accepted means the same when read back from storage, and libcurl, which sends it,
 * finds in it the host and port that were checked. */
#include <curl/curl.h>

#include "base/mem.h"
#include "base/text.h"
#include "base/url.h"
#include "fuzz.h"

static void check_as_sent(const struct url *url)
{
    CURLU *sent = curl_url();
    char *host = NULL;
    char *port = NULL;

    for (const char *c = url->target; *c; c++)
        assert(*c > ' ' && *c <= '~');
    assert(curl_url_set(sent, CURLUPART_URL, url->target, 0) == CURLUE_OK);
    assert(curl_url_get(sent, CURLUPART_HOST, &host, 0) == CURLUE_OK);
    assert(curl_url_get(sent, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK);

    char *origin = mem_printf("%s://%s:%s", url->https ? "https" : "http", host, port);
    assert(strcmp(origin, url->origin) == 0);
    free(origin);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(sent);
}

static void fuzz(struct span input)
{
    struct url url;
    struct url stored;
    struct error err;

    if (!url_parse(&url, input, &err))
        return;
    check_as_sent(&url);
    assert(text_is_utf8(span_of(url.text)) && text_is_utf8(span_of(url.credentials)));
    assert(url_parse(&stored, span_of(url.text), &err));
    assert(strcmp(stored.target, url.target) == 0 && !stored.credentials);
    url_free(&stored);
    url_free(&url);
}
