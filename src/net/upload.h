/* upload.h: sees that a receiver which answers 2xx early still gets the whole request, and tells
 * transfer.c whether it did.
 *
 * A request is whole once the peer's TCP has acknowledged all of it. A small one fits any peer's
 * buffer, so it is whole once it is written. libcurl may stop sending when it has read the reply.
 * Over TLS a gate (gate.h) therefore holds the reply back. Without TLS this module keeps the socket
 * and sends the rest itself. */
#pragma once

#include <curl/curl.h>

#include "net/exchange.h"
#include "net/gate.h"

enum upload_state {
    UPLOAD_WHOLE,
    UPLOAD_UNDER_WAY,
    UPLOAD_BROKEN
};

struct upload {
    CURL *easy;
    struct span body;
    size_t headers_size;
    bool plain;      /* the socket carries HTTP as it is */
    int socket;      /* libcurl's, or -1 if it is not watched */
    int kept_socket; /* a duplicate that outlasts libcurl's, or -1 */
    size_t written_here;
    bool whole;
    struct gate gate;
};

/* `upload` must stay where it is. `plain` is false if the origin or the proxy speaks TLS. */
void upload_init(struct upload *upload, struct event_base *loop, const struct net_request *request,
                 bool plain);
void upload_free(struct upload *upload);

/* Names the handle that sends the request from now on. Call it with NULL when that handle goes. */
void upload_attach(struct upload *upload, CURL *easy);

/* Whether the request is so large that upload_watch() must precede each send. */
bool upload_is_large(const struct upload *upload);

/* `deadline` is the transfer's, on the monotonic clock. */
void upload_watch(struct upload *upload, int socket, usec deadline);

/* Whether libcurl has written the whole body to the socket. */
bool upload_is_written(const struct upload *upload);

/* Call it as the status line of the final reply is read. */
void upload_note_reply(struct upload *upload, bool success);

/* After a 2xx, once libcurl has ended: sends what it can. Call it again while that is under way. */
enum upload_state upload_continue(struct upload *upload);
