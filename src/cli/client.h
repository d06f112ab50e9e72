/* client.h: what the commands that call the API share. Its calls block. */
#pragma once

#include <jansson.h>
#include <signal.h>

#include "base/buf.h"
#include "cli/client_access.h"

/* Beside EXIT_SUCCESS, EXIT_FAILURE and EXIT_USAGE. */
enum {
    EXIT_UNAVAILABLE = 3,
    EXIT_DENIED = 4,
    EXIT_UNKNOWN_OUTCOME = 5
};

#define CLIENT_EXIT_HELP                                                                  \
    "Exit status: 0 done; 1 refused or cut short; 2 bad usage; 3 hookd is unavailable;\n" \
    "4 the key is not accepted; 5 it is unknown whether a request took effect."

struct client;

struct client_request {
    const char *method;
    const char *path;
    struct span body;
    bool repeatable; /* doing it twice is as good as once */
    /* Once this is set, the request is broken off unless its answer has begun. May be NULL. */
    const volatile sig_atomic_t *abandon;
    bool may_answer_nothing; /* a 204 is a success, with no text */
};

/* Runs `work` with a client, and gives its exit status; or says what is wrong with the options. */
int client_run(const struct client_options *options,
               int (*work)(struct client *client, const void *arg), const void *arg);

/* Gives the JSON object of a 2xx, which the caller releases. While hookd is unavailable or asks for
 * a slower rate, it tries again, unless that might do the request twice. A refusal keeps its kind,
 * code and index. */
json_t *client_call(struct client *client, const struct client_request *request, struct error *err);

/* The same for an answer that may hold events' data. It replaces `text` with the checked object. */
bool client_call_for_text(struct client *client, const struct client_request *request,
                          struct buf *text, struct error *err) MUST_CHECK;

/* Gives text as it goes into a path or a query. The caller frees it. */
char *client_escape(const char *text);

/* Whether the request that failed so may have been carried out all the same. */
bool client_outcome_is_unknown(const struct error *err);

/* Prints the error, and gives the exit status for it. */
int client_fail(const struct error *err);

/* A whole number in an object; 0 if there is none. */
long long client_number(const json_t *object, const char *name);

/* A string in an object; empty if there is none. */
const char *client_text(const json_t *object, const char *name);

void client_print_json(const json_t *value);
