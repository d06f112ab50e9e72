/* reply.h: reads a receiver's answer for transfer.c, and keeps a bounded part of it. A status
 * stands whatever becomes of the body. */
#pragma once

#include <curl/curl.h>

#include "base/buf.h"
#include "net/exchange.h"

enum {
    REPLY_MAX_HEADERS_SIZE = 128 * 1024
};

struct reply {
    CURL *easy;
    void (*on_final)(struct reply *reply, int status); /* runs inside libcurl, at the status line */
    int announced; /* the status in the final reply's first line; 0 until then */
    int status;    /* the same, but 0 until the headers have ended */
    size_t headers_size, body_size, kept_body_size;
    bool headers_truncated, dropped_last; /* the latter is about the header that came last */
    struct buf headers;
    struct buf body, location, result_id, retry_after;
    struct buf *last_header; /* which a folded line continues; NULL if that header is not kept */
};

void reply_init(struct reply *reply, size_t kept_body_size,
                void (*on_final)(struct reply *reply, int status));

/* Reads the handle's answer into `reply`, which must stay where it is. */
void reply_attach(struct reply *reply, CURL *easy);
void reply_free(struct reply *reply);

/* Call it when the transfer has ended, before reading `status`. */
void reply_end(struct reply *reply, CURLcode result);

/* For a reply with a status. `out` borrows from it. */
void reply_report(const struct reply *reply, CURLcode result, struct net_reply *out);
