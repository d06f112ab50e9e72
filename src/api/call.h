/* call.h: one request on its way through the API, and the usual ways to answer it. */
#pragma once

#include "api/api.h"
#include "api/route.h"
#include "api/scrape.h"
#include "base/list.h"
#include "db/pool.h"
#include "http/path.h"
#include "http/server.h"

struct api {
    const struct config *config;
    struct api_options options;
    struct http_server *server;
    struct db *db;
    struct ingest *ingest;
    struct keyring *keyring;
    struct fingerprinter *fingerprinter;
    struct scrapes scrapes;
    struct list probes; /* calls of /readyz, which share one query */
    struct api_meters meters;
    char *openapi; /* the document, once it has been asked for */
    bool ready;
    usec next_complaint; /* failures of the database are logged once a second at most */
};

/* Valid until it has been answered. */
struct call {
    struct api *api;
    struct http_request *request;
    const struct route *route;
    struct http_match match;
    struct principal principal;
    route_handler *on_admitted;
    struct span body; /* a checked JSON object, except for BODY_BATCH */
    usec received_at; /* monotonic */
    /* The checked captures, parameters and fields, and the caller's "scope". Queries take their
     * parameters from here by name, and a handler may add more. */
    json_t *args;
    void (*then)(struct call *call, const struct db_result *result);
    struct link link; /* in `probes` */
    unsigned tries;
    bool audited; /* so its further transactions leave no entry */
};

/* NULL when absent or null. */
const char *call_text(const struct call *call, const char *name);

/* Fails until the database has been prepared. */
bool call_check_ready(const struct call *call, struct error *err) MUST_CHECK;

/* Sets a 404, and returns false. What is absent and what is another tenant's must read alike. */
bool call_refuse_path(const struct call *call, struct error *err);

/* Reads a JSON object of the route's body fields into `out`, within what the caller may set. */
bool call_read_fields(const struct call *call, json_t *out, struct span object,
                      struct error *err) MUST_CHECK;

/* Runs `query`, and the route's `then` if it has one. A failure is answered here; `then` gets only
 * a result that was committed. */
void call_run(struct call *call, const struct sql_query *query,
              void (*then)(struct call *call, const struct db_result *result));

/* The same transaction, for a handler that deals with failures itself. It ends with the audit
 * trail's entry, so no query can be added to it. */
struct db_call *call_prepare(const struct call *call, const struct sql_query *query);

/* Tells the dispatcher that there may be work. */
void call_announce_change(const struct call *call);

/* Takes the buffer. A `status` of 0 is the route's own. */
void call_reply(struct call *call, unsigned status, struct buf *json);
void call_fail(struct call *call, const struct error *err);

/* Gives the first row of the last statement; if there is none, answers 404 and returns false. */
bool call_find_row(struct db_rows *row, struct call *call,
                   const struct db_result *result) MUST_CHECK;

/* Answers with that row. */
void call_reply_row(struct call *call, const struct db_result *result);

/* Handlers that run the route's `sql`, and answer with its row, or with 204. */
route_handler call_answer_row;
route_handler call_answer_nothing;
