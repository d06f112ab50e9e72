/* server.h: an HTTP server on the loop. Knows no resource. */
#pragma once

#include "base/buf.h"
#include "base/clock.h"
#include "base/error.h"

struct event_base;
struct http_server;

/* Valid, with all that is borrowed from it, until it has been answered. Every request that reaches
 * `on_body` must be answered exactly once, at once or later, even if its client has left. */
struct http_request;

struct http_handler {
    /* The headers have arrived. At once or later, either answer, and the body is never kept, or
     * call http_accept_body(). The request waits until then, even if its client has left. */
    void (*on_headers)(struct http_request *request, void *arg);

    /* The whole body has arrived. */
    void (*on_body)(struct http_request *request, struct span body, void *arg);

    /* Frees what http_set_context() was given, after the request ends in any way. May be NULL. */
    void (*free_context)(void *context);

    void *arg;
};

struct http_options {
    const char *listen;   /* "host:port" or "[::1]:port"; port 0 takes a free one */
    const char *tls_cert; /* paths of PEM files; both or neither */
    const char *tls_key;
    bool share_port; /* lets other processes that also ask for it listen on the same port */

    /* Zero takes the default, given in brackets. */
    unsigned max_connections; /* a newcomer past it displaces the longest idle [1024] */
    /* Bytes of all bodies together, and again of all unsent answers. Past it, those that have
     * stalled are displaced, and a body that still finds no room gets a 503 [256MiB]. */
    size_t max_buffered;
    usec header_timeout; /* for all of a request's headers [10s] */
    usec body_timeout;   /* how far a body or an answer may fall behind 16 KiB a second [30s] */
    usec idle_timeout;   /* between requests [2m] */
};

struct http_server *http_server_new(struct event_base *loop, const struct http_options *options,
                                    const struct http_handler *handler, struct error *err);

/* "http://127.0.0.1:8470", with the port really bound. */
const char *http_server_url(const struct http_server *server);

/* Reads a pair of PEM files for the connections to come. If they are bad, the old pair stays. */
bool http_server_reload_tls(struct http_server *server, const char *cert_path, const char *key_path,
                            struct error *err) MUST_CHECK;

/* Stops accepting, and calls `drained` from the loop once every request already begun has been
 * answered and its reply written. Later requests on open connections get a 503. */
void http_server_drain(struct http_server *server, void (*drained)(void *arg), void *arg);

/* Drops any request still open, which must then not be answered. Not to be called from a handler,
 * though `drained` may. Accepts NULL. */
void http_server_free(struct http_server *server);

/* Has up to `max_body` bytes read for `on_body`; the server answers 413 to more. */
void http_accept_body(struct http_request *request, size_t max_body);

/* HEAD reads as GET; the server leaves out the answer's body. */
const char *http_method(const struct http_request *request);

/* As sent: still percent-encoded, without the query. */
const char *http_path(const struct http_request *request);

/* NULL when absent. Names match in any case. */
const char *http_header(const struct http_request *request, const char *name);

/* Visits each decoded query parameter in order, until `visit` returns false; then false too.
 * The spans last only for the visit, and may hold NUL. A name with no "=" has an empty value. */
bool http_each_parameter(const struct http_request *request,
                         bool (*visit)(struct span name, struct span value, void *arg), void *arg);

void http_set_context(struct http_request *request, void *context);
void *http_context(const struct http_request *request);

/* Adds a header to the coming answer; both strings are copied. */
void http_add_header(struct http_request *request, const char *name, const char *value);

/* Answers, taking the buffer's bytes. `content_type` and `body` may be NULL for no body. The
 * context is never freed inside this call. */
void http_respond(struct http_request *request, unsigned status, const char *content_type,
                  struct buf *body);

/* The same with no copy, for a body that outlives the server. */
void http_respond_lasting(struct http_request *request, unsigned status, const char *content_type,
                          struct span body);

/* Answers with RFC 9457 problem details; a 503 also gets Retry-After, a 401 WWW-Authenticate. */
void http_respond_error(struct http_request *request, const struct error *err);
