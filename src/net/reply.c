#include "net/reply.h"

#include <ctype.h>
#include <strings.h>

#include "net/retry_after.h"

enum {
    KEPT_HEADER_SIZE = 2048
};

/* Where the value of a header of this name is kept, or NULL. */
static struct buf *place_for(struct reply *reply, struct span name)
{
    const struct {
        const char *name;
        struct buf *place;
    } kept[] = {
        {"location", &reply->location},
        {"hookd-result-id", &reply->result_id},
        {"retry-after", &reply->retry_after},
    };

    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        if (name.size == strlen(kept[i].name) &&
            strncasecmp(name.data, kept[i].name, name.size) == 0)
            return kept[i].place;
    }
    return NULL;
}

static void extend(struct buf *kept, struct span text)
{
    text = span_trim(text);
    if (kept->size > 0 && text.size > 0)
        buf_add_char(kept, ' ');
    buf_add_span(kept, text);
    buf_truncate(kept, KEPT_HEADER_SIZE);
}

/* A header that does not fit is left out whole, so that smaller ones after it are still kept. */
static void keep_line(struct reply *reply, struct span line)
{
    struct buf *kept = &reply->headers;
    bool folded = span_starts_with(line, " ") || span_starts_with(line, "\t");

    line = span_trim(line);
    reply->dropped_last = (folded && (reply->dropped_last || kept->size == 0)) ||
                          kept->size + line.size >= NET_KEPT_HEADERS_SIZE;
    reply->headers_truncated |= reply->dropped_last;
    if (reply->dropped_last)
        return;
    if (folded)
        kept->data[kept->size - 1] = ' ';

    char *room = memcpy(buf_reserve(kept, line.size + 1), line.data, line.size);
    for (size_t i = 0; !folded && i < line.size && room[i] != ':'; i++)
        room[i] = (char)tolower((unsigned char)room[i]);
    room[line.size] = '\n';
    buf_commit(kept, line.size + 1);
}

/* Newer libcurl joins a folded header's lines itself, and older passes them on one by one. */
static void read_header(struct reply *reply, struct span line)
{
    keep_line(reply, line);
    if (!span_starts_with(line, " ") && !span_starts_with(line, "\t")) {
        const char *colon = memchr(line.data, ':', line.size);
        size_t name_size = colon ? (size_t)(colon - line.data) : 0;

        reply->last_header = place_for(reply, span_trim((struct span){line.data, name_size}));
        if (reply->last_header) {
            buf_truncate(reply->last_header, 0);
            line = span_after(line, name_size + 1);
        }
    }
    if (reply->last_header)
        extend(reply->last_header, line);
}

static void read_status(struct reply *reply)
{
    long status = 0;

    curl_easy_getinfo(reply->easy, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200)
        return;
    reply->announced = (int)status;
    reply->on_final(reply, reply->announced);
}

static size_t on_header(const char *data, size_t one UNUSED, size_t size, void *arg)
{
    struct reply *reply = arg;
    struct span line = {data, size};

    reply->headers_size += size;
    if (reply->headers_size > REPLY_MAX_HEADERS_SIZE)
        return 0;
    if (reply->status) /* a trailer */
        return size;

    if (!reply->announced) /* what an interim reply says does not hold for the final one */
        read_status(reply);
    else if (span_is(line, "\r\n") || span_is(line, "\n"))
        reply->status = reply->announced;
    else
        read_header(reply, line);
    return size;
}

/* More is read than is kept, so that the connection can be reused. */
static size_t on_body(const char *data, size_t one UNUSED, size_t size, void *arg)
{
    struct reply *reply = arg;

    buf_add(&reply->body, data, MIN(size, reply->kept_body_size - reply->body.size));
    reply->body_size += size;
    return reply->body_size > NET_LONG_BODY_SIZE ? 0 : size;
}

void reply_init(struct reply *reply, size_t kept_body_size,
                void (*on_final)(struct reply *reply, int status))
{
    *reply = (struct reply){.on_final = on_final, .kept_body_size = kept_body_size};
}

void reply_attach(struct reply *reply, CURL *easy)
{
    reply->easy = easy;
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, reply);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, reply);
    /* Some servers send "Transfer-Encoding: gzip, chunked" unasked. Without this option, only older
     * libcurl decodes that. request.c keeps the option's TE header out of the request. */
    curl_easy_setopt(easy, CURLOPT_TRANSFER_ENCODING, 1L);
}

/* Which codings, lengths and malformed lines libcurl refuses among the headers depends on its
 * version. Either way the receiver has given its status, and only the rest is unreadable. */
void reply_end(struct reply *reply, CURLcode result)
{
    if (result == CURLE_BAD_CONTENT_ENCODING || result == CURLE_WEIRD_SERVER_REPLY)
        reply->status = reply->announced;
}

void reply_free(struct reply *reply)
{
    buf_free(&reply->body);
    buf_free(&reply->headers);
    buf_free(&reply->location);
    buf_free(&reply->result_id);
    buf_free(&reply->retry_after);
}

void reply_report(const struct reply *reply, CURLcode result, struct net_reply *out)
{
    out->exchange.status = reply->status;
    out->body = buf_span(&reply->body);
    out->body_truncated = result != CURLE_OK || reply->body_size > reply->body.size;
    out->headers = buf_span(&reply->headers);
    out->headers_truncated = reply->headers_truncated;
    if (reply->retry_after.size > 0)
        out->retry_after = retry_after_parse(buf_span(&reply->retry_after), clock_wall());
    out->location = (struct span){reply->location.data, reply->location.size};
    out->result_id =
        (struct span){reply->result_id.data, MIN(reply->result_id.size, NET_KEPT_RESULT_ID_SIZE)};
}
