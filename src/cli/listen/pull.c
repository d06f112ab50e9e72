#include "cli/listen/pull.h"

#include <stdio.h>
#include <time.h>

#include "base/id.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "base/quantity.h"
#include "base/url.h"
#include "cli/listen/forward.h"
#include "cli/listen/print.h"

/* A lease outlasts the local server's time by this much, for the acknowledgement. */
#define LEASE_MARGIN (10 * SECOND)
#define LONGEST_TIMEOUT (30 * MINUTE)

#define FIRST_REST (250 * MILLISECOND)
#define LONGEST_REST (4 * SECOND)

static const char *const ack_lists[] = {[OUTCOME_SUCCEEDED] = "delivered",
                                        [OUTCOME_FAILED] = "failed",
                                        [OUTCOME_UNCERTAIN] = "uncertain"};

static volatile sig_atomic_t stopping;

struct relay {
    const struct pull_plan *plan;
    struct client *client;
    unsigned delivered;
    bool connected; /* hookd answered the latest call */
    /* The latest rest after hookd, or the local server, was found to be away; else 0. */
    usec hookd_rest, local_rest;
    struct error err;
};

static void on_signal(int number UNUSED)
{
    stopping = true;
}

/* A second Ctrl-C ends the process at once. Supervisors repeat SIGTERM and mean no such thing. */
static void catch_signals(void)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND},
              NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_signal}, NULL);
}

/* Each rest is twice as long as the last. A signal ends it. */
static void rest(usec *last)
{
    *last = CLAMP(*last * 2, FIRST_REST, LONGEST_REST);
    if (!stopping)
        nanosleep(&(struct timespec){*last / SECOND, *last % SECOND * 1000}, NULL);
}

static bool is_passing(const struct error *err)
{
    return err->kind >= ERROR_INTERNAL || err->kind == ERROR_RATE_LIMITED;
}

static void note_connected(struct relay *relay)
{
    if (!relay->connected)
        fprintf(stderr, "Pulling the deliveries of %s\n", relay->plan->endpoint_id);
    relay->connected = true;
    relay->hookd_rest = 0;
}

/* Tries until hookd answers or refuses, or the user stops it. NULL leaves the reason in `err`. */
static json_t *call(struct relay *relay, const char *action, struct client_request request)
{
    char *path = mem_printf("/v1/endpoints/%s/%s", relay->plan->endpoint_id, action);
    json_t *reply;

    request.method = "POST";
    request.path = path;
    while (!(reply = client_call(relay->client, &request, &relay->err)) &&
           is_passing(&relay->err) && !stopping) {
        if (relay->hookd_rest == 0)
            fprintf(stderr, "hookd: %s; trying again until it is back\n", relay->err.detail);
        relay->connected = false;
        rest(&relay->hookd_rest);
    }
    if (reply)
        note_connected(relay);
    free(path);
    return reply;
}

/* The first pull does not wait, so that the user soon sees that all is well. */
static json_t *fetch(struct relay *relay)
{
    char *body = mem_printf("{\"limit\":1,\"wait\":\"%s\",\"lease\":\"%s\"}",
                            relay->connected ? "25s" : "0s",
                            duration_format(relay->plan->timeout + LEASE_MARGIN).text);
    json_t *reply =
        call(relay, "pull", (struct client_request){.body = span_of(body), .abandon = &stopping});

    free(body);
    return reply;
}

static bool acknowledge(struct relay *relay, const char *receipt, enum outcome outcome)
{
    json_t *lists = mem_check(json_pack("{s[s]}", ack_lists[outcome], receipt));
    char *body = mem_check(json_dumps(lists, JSON_COMPACT));
    json_t *reply = call(relay, "ack", (struct client_request){.body = span_of(body)});
    bool answered = reply != NULL;

    json_decref(reply);
    json_decref(lists);
    free(body);
    return answered || error_wrap(&relay->err, "the last delivery was not acknowledged");
}

struct pulled {
    const char *delivery_id, *receipt, *guarantee;
    json_t *headers;
    struct span body;
};

static bool read_pulled(struct pulled *out, json_t *item, struct error *err)
{
    return json_unpack(item, "{ss ss ss so ss%}", "delivery_id", &out->delivery_id, "receipt",
                       &out->receipt, "guarantee", &out->guarantee, "headers", &out->headers,
                       "body", &out->body.data, &out->body.size) == 0 ||
           error_set(err, ERROR_MALFORMED, "the answer holds no delivery; is --url right?");
}

static bool show(const struct relay *relay, const struct pulled *pulled,
                 const struct forward_reply *reply, enum outcome outcome)
{
    const struct forwarding forwarding = {
        .delivery_id = pulled->delivery_id,
        .request = {.event_id = parsed_text(pulled->headers, "webhook-id"),
                    .attempt = parsed_text(pulled->headers, "hookd-attempt"),
                    .body = pulled->body,
                    .status = (unsigned)reply->exchange.status,
                    .reason = reply->fault[0] ? reply->fault : NULL},
        .outcome = ack_lists[outcome],
    };

    return listen_print_forwarding(&forwarding, relay->plan->client->json);
}

/* The answer is judged as a push's would be, so an unknown outcome is called unknown. */
static bool forward(struct relay *relay, const struct pulled *pulled)
{
    const struct pull_plan *plan = relay->plan;
    const struct forward_reply reply =
        forward_post(plan->forward_url, plan->timeout, pulled->headers, pulled->body);
    enum outcome outcome = outcome_of(&reply.exchange, guarantee_named(pulled->guarantee));
    bool shown = show(relay, pulled, &reply, outcome);

    if (!acknowledge(relay, pulled->receipt, outcome))
        return false;
    relay->delivered += outcome == OUTCOME_SUCCEEDED;
    /* Without a rest, a server that is away would cost every waiting delivery an attempt. */
    if (reply.exchange.status == 0)
        rest(&relay->local_rest);
    else
        relay->local_rest = 0;
    return shown || error_set(&relay->err, ERROR_INTERNAL, "cannot write the output");
}

static bool forward_next(struct relay *relay)
{
    json_t *reply = fetch(relay);

    if (!reply)
        return stopping && is_passing(&relay->err);

    json_t *data = json_object_get(reply, "data");
    struct pulled pulled;
    bool ok =
        (json_is_array(data) && json_array_size(data) == 0) ||
        (read_pulled(&pulled, json_array_get(data, 0), &relay->err) && forward(relay, &pulled));
    json_decref(reply);
    return ok;
}

static int pull_and_forward(struct client *client, const void *arg)
{
    struct relay relay = {.plan = arg, .client = client};
    const struct pull_plan *plan = arg;

    catch_signals();
    while (!stopping && (plan->count == 0 || relay.delivered < plan->count)) {
        if (forward_next(&relay))
            continue;
        if (relay.err.kind == ERROR_NOT_FOUND)
            error_wrap(&relay.err, "this key sees no endpoint %s", plan->endpoint_id);
        return client_fail(&relay.err);
    }
    return EXIT_SUCCESS;
}

static bool check_plan(const struct pull_plan *plan, struct error *err)
{
    struct url url;
    int64_t id;

    if (!id_parse(&id, "ep", span_of(plan->endpoint_id)))
        return error_set(err, ERROR_INVALID,
                         "--pull: expected an endpoint's id, such as ep_19b7ca98f2e00007");
    if (plan->timeout <= 0 || plan->timeout > LONGEST_TIMEOUT)
        return error_set(err, ERROR_INVALID, "--timeout: must be from 1ms to 30m");
    if (!url_parse(&url, span_of(plan->forward_url), err))
        return error_wrap(err, "--forward");
    url_free(&url);
    return true;
}

int listen_pull(const struct pull_plan *plan)
{
    struct error err;

    if (check_plan(plan, &err))
        return client_run(plan->client, pull_and_forward, plan);
    command_fail(&err);
    return EXIT_USAGE;
}
