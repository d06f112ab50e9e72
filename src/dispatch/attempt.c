#include "dispatch/attempt.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/mem.h"
#include "dispatch/dispatcher.h"
#include "dispatch/reply.h"

#define PUT_OFF_GAP (100 * MILLISECOND)

struct attempt *attempt_new(struct lane *lane, struct endpoint *endpoint, const struct lease *lease)
{
    struct dispatcher *dispatcher = lane->dispatcher;
    struct attempt *attempt = NEW(struct attempt);

    *attempt = (struct attempt){
        .lease = *lease, .lane = lane_hold(lane), .endpoint = endpoint_hold(endpoint)};
    scheduler_start(&dispatcher->scheduler, &lane->seat, dispatch_cost(dispatcher, lease->size),
                    dispatch_now(dispatcher));
    net_expect(dispatcher->net, &endpoint->url, 1);
    return attempt;
}

static void finish(struct attempt *attempt, const struct feedback *feedback, const char *error)
{
    struct lane *lane = attempt->lane;

    list_remove(&attempt->link);
    lane_finish(lane, dispatch_cost(lane->dispatcher, attempt->lease.size), feedback, error);
    lane_release(lane);
    endpoint_release(attempt->endpoint);
    buf_free(&attempt->body);
    free(attempt);
}

static void release(struct attempt *attempt, const char *stop_reason)
{
    struct result *result =
        result_new(RESULT_RELEASED, &attempt->lease.delivery, attempt->lease.token);

    result->outcome = stop_reason;
    result->wait = PUT_OFF_GAP;
    settle_add(attempt->lane->dispatcher, result);
    finish(attempt, NULL, NULL);
}

static void stop_expecting(const struct attempt *attempt)
{
    net_expect(attempt->lane->dispatcher->net, &attempt->endpoint->url, -1);
}

void attempt_put_off(struct attempt *attempt)
{
    stop_expecting(attempt);
    release(attempt, NULL);
}

static void count(const struct attempt *attempt, const struct net_reply *reply)
{
    struct dispatcher *dispatcher = attempt->lane->dispatcher;
    struct meters *meters = &dispatcher->meters;

    meters->attempts[outcome_of(&reply->exchange, attempt->lease.guarantee)]++;
    histogram_add(&meters->attempt_duration, reply->duration);
    if (attempt->lease.attempts_made == 0) {
        histogram_add(&meters->time_to_first_attempt,
                      attempt->started_at + dispatcher->clock_offset - attempt->lease.due_at);
    }
}

static void on_reply(const struct net_reply *reply, void *arg)
{
    struct attempt *attempt = arg;
    struct dispatcher *dispatcher = attempt->lane->dispatcher;
    const struct lease *lease = &attempt->lease;

    if (reply->unsent) {
        log_debug("%s was put off: %s", delivery_id_format(&lease->delivery).text, reply->detail);
        release(attempt, NULL);
        return;
    }

    const struct feedback feedback = {reply->exchange,
                                      attempt->started_at + dispatcher->clock_offset,
                                      reply->retry_after, lease->lookup};
    struct result *result =
        lease->lookup ? reply_to_lookup(lease, reply) : reply_to_attempt(lease, reply);
    result->delay = attempt->started_at - lease->claimed_at;
    result->wait = throttle_hold_of(&feedback);
    if (result->kind != RESULT_SUCCEEDED) {
        log_debug("%s: %s: %s", delivery_id_format(&lease->delivery).text, result->outcome,
                  result->detail ? result->detail : "");
    }
    if (!lease->lookup)
        count(attempt, reply);
    finish(attempt, &feedback, result->kind == RESULT_ATTEMPTED ? result->detail : NULL);
    settle_add(dispatcher, result);
}

static void start_request(struct attempt *attempt, const struct payload *payload)
{
    struct dispatcher *dispatcher = attempt->lane->dispatcher;
    const struct endpoint *endpoint = attempt->endpoint;
    const struct lease *lease = &attempt->lease;
    struct id_text event_id = uuid_format(&payload->event_id);
    struct buf headers = {0};
    struct buf query = {0};
    struct net_request request = {
        .url = lease->lookup ? &endpoint->reconcile_url : &endpoint->url,
        .get = lease->lookup,
        .timeout = endpoint->timeout ? endpoint->timeout : lease->default_timeout,
        .never_repeat = !lease->lookup && lease->guarantee != GUARANTEE_AT_LEAST_ONCE,
    };

    if (lease->lookup)
        buf_printf(&query, "event_id=%s&attempt=%" PRId64, event_id.text, lease->attempts_made);
    else
        message_add_body(&attempt->body, endpoint, payload);
    message_add_headers(&headers, endpoint, request.url, payload,
                        lease->attempts_made + !lease->lookup);
    request.body = buf_span(&attempt->body);
    signer_sign(endpoint->signer, &headers, event_id.text, dispatch_now(dispatcher), request.body);
    request.headers = buf_text(&headers);
    request.query = query.data;
    request.send_by = lease->start_by + request.timeout;
    list_move(&dispatcher->sending, &attempt->link);
    net_send(dispatcher->net, &request, on_reply, attempt);
    buf_free(&headers);
    buf_free(&query);
}

void attempt_send(struct attempt *attempt, const struct payload *payload)
{
    stop_expecting(attempt);
    attempt->started_at = clock_monotonic();
    if (attempt->started_at > attempt->lease.start_by)
        release(attempt, NULL); /* it could not finish within its lease */
    else if (!payload->data.data && !attempt->lease.lookup)
        release(attempt, "erased");
    else
        start_request(attempt, payload);
}

void attempts_abandon(struct dispatcher *dispatcher)
{
    LIST_EACH (attempt, &dispatcher->sending, struct attempt, link)
        finish(attempt, NULL, NULL);
}
