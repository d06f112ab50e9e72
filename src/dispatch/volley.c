#include "dispatch/volley.h"

#include "base/log.h"
#include "base/mem.h"
#include "dispatch/claim.h"
#include "dispatch/dispatcher.h"
#include "dispatch/reply.h"
#include "sql/embedded.h"

#define GATHER_GAP (20 * MILLISECOND)
#define RECORD_RETRY_GAP (250 * MILLISECOND)

/* Far beyond the five minutes that receivers usually allow. */
#define STALENESS HOUR

struct shot {
    struct volley *volley;
    int64_t number;
    bool holds_slot;
    struct result *result; /* NULL unless it was sent */
};

struct volley {
    struct link link;
    struct volley_plan plan;
    struct lane *lane;
    struct endpoint *endpoint; /* the version that is claimed under; NULL while gathering */
    struct timer next_step;
    int64_t token;
    usec claimed_at; /* monotonic */
    usec hold;       /* a Retry-After that the endpoint's new owner has not heard of */
    struct buf body;
    char *kind; /* of all its requests */
    unsigned claimed, awaited;
    struct shot shots[];
};

static unsigned cost_of(const struct volley *volley)
{
    return dispatch_cost(volley->lane->dispatcher, volley->plan.payload_size);
}

static void free_slot(struct shot *shot, const struct feedback *feedback)
{
    if (shot->holds_slot)
        lane_finish(shot->volley->lane, cost_of(shot->volley), feedback, NULL);
    shot->holds_slot = false;
}

static void make_way(struct lane *lane, bool wanted)
{
    lane->makes_way = wanted;
    lane_review(lane);
    session_reschedule(lane->dispatcher);
}

static void volley_free(struct volley *volley)
{
    for (struct shot *shot = volley->shots; shot < volley->shots + volley->plan.count; shot++) {
        free_slot(shot, NULL);
        if (shot->result)
            result_free(shot->result);
    }
    volley->lane->volley = NULL;
    make_way(volley->lane, false);
    lane_release(volley->lane);
    endpoint_release(volley->endpoint);
    list_remove(&volley->link);
    timer_destroy(&volley->next_step);
    buf_free(&volley->body);
    free(volley->kind);
    free(volley);
}

static void on_recorded(const struct db_result *result, void *arg)
{
    struct volley *volley = arg;

    if (!db_committed(result) && result->error.kind == ERROR_UNAVAILABLE) {
        timer_set(&volley->next_step, RECORD_RETRY_GAP);
        return;
    }
    if (!db_committed(result))
        log_error("a drill's replies cannot be recorded: %s", result->error.detail);
    /* After a volley that sent nothing, trying again at once would only spin. */
    if (volley->shots[0].result)
        drills_look_soon(volley->lane->dispatcher);
    volley_free(volley);
}

static void bind_replies(struct db_call *call, const struct volley *volley)
{
    struct db_argument *numbers = db_bind_array(call, "numbers", DB_INT32);
    struct result_columns columns = result_bind_columns(call);

    for (size_t i = 0; i < volley->plan.count; i++) {
        if (volley->shots[i].result) {
            db_add_number(numbers, volley->shots[i].number);
            result_add_row(&columns, volley->shots[i].result);
        }
    }
}

static void record(struct volley *volley)
{
    struct db_call *call = db_call_new(NULL);

    if (volley->hold > 0) {
        db_call_add(call, &sql_health_tell_owner);
        db_add_number(db_bind_array(call, "endpoint_ids", DB_INT64), volley->lane->id);
        db_add_number(db_bind_array(call, "holds", DB_TIME),
                      dispatch_now(volley->lane->dispatcher) + volley->hold);
    }
    db_call_add(call, &sql_drills_record);
    db_bind_int(call, "drill_id", volley->plan.drill_id);
    db_bind_int(call, "token", volley->token);
    bind_replies(call, volley);
    db_submit(volley->lane->dispatcher->large_reads, call, on_recorded, volley);
}

static void on_reply(const struct net_reply *reply, void *arg)
{
    struct shot *shot = arg;
    struct volley *volley = shot->volley;
    struct dispatcher *dispatcher = volley->lane->dispatcher;
    const struct feedback feedback = {.exchange = reply->exchange,
                                      .started_at = volley->claimed_at + dispatcher->clock_offset,
                                      .retry_after = reply->retry_after,
                                      .aside = true};

    if (!reply->unsent)
        shot->result = reply_to_attempt(&(struct lease){0}, reply);
    if (!volley->lane->owned)
        volley->hold = MAX(volley->hold, throttle_hold_of(&feedback));
    free_slot(shot, reply->unsent ? NULL : &feedback);
    dispatcher->drills.in_flight--;
    if (--volley->awaited == 0)
        record(volley);
}

static void sign(struct buf *headers, const struct volley *volley, const struct payload *payload)
{
    struct signer *signer = volley->endpoint->signer;
    struct id_text id = uuid_format(&payload->event_id);
    usec now = dispatch_now(volley->lane->dispatcher);

    if (strcmp(volley->kind, "stale_timestamp") == 0)
        now -= STALENESS;
    if (strcmp(volley->kind, "wrong_signature") == 0)
        signer_sign_wrongly(signer, headers, id.text, now, buf_span(&volley->body));
    else
        signer_sign(signer, headers, id.text, now, buf_span(&volley->body));
}

static usec timeout_of(const struct volley *volley)
{
    usec own = volley->endpoint->timeout;

    return own ? own : volley->lane->dispatcher->config->request_timeout;
}

static void send_shot(struct shot *shot, const struct payload *payload)
{
    const struct volley *volley = shot->volley;
    struct dispatcher *dispatcher = volley->lane->dispatcher;
    struct buf headers = {0};
    struct net_request request = {
        .url = &volley->endpoint->url,
        .body = buf_span(&volley->body),
        .timeout = timeout_of(volley),
        .send_by = volley->claimed_at + claim_time_to_start(dispatcher->config),
        .never_repeat = true,
    };

    request.send_by += request.timeout;
    message_add_headers(&headers, volley->endpoint, request.url, payload, shot->number);
    sign(&headers, volley, payload);
    request.headers = buf_text(&headers);
    dispatcher->drills.in_flight++;
    net_send(dispatcher->net, &request, on_reply, shot);
    buf_free(&headers);
}

/* With no payload, it only gives the claim back. */
static void send_all(const struct payload *payload, void *arg)
{
    struct volley *volley = arg;
    const struct lane *lane = volley->lane;
    usec start_by = volley->claimed_at + claim_time_to_start(lane->dispatcher->config);

    /* While the lane is still owned, any later owner's census is sure to see this claim. */
    if (payload && lane->owned && clock_monotonic() <= start_by) {
        message_add_body(&volley->body, volley->endpoint, payload);
        while (volley->awaited < volley->claimed)
            send_shot(&volley->shots[volley->awaited++], payload);
    }
    for (size_t i = volley->awaited; i < volley->plan.count; i++)
        free_slot(&volley->shots[i], NULL);
    if (volley->awaited == 0)
        timer_set(&volley->next_step, 0);
}

static struct payload read_claim(struct volley *volley, const struct db_result *result)
{
    struct db_rows event = db_last_rows(result);

    for (struct db_rows requests = db_rows_of(result, 1); db_next(&requests);) {
        volley->shots[volley->claimed++].number = db_read_int(&requests);
        if (!volley->kind)
            volley->kind = mem_strdup(db_read_text(&requests));
    }
    return db_next(&event) ? payload_read(&event) : (struct payload){0};
}

static void on_claimed(const struct db_result *result, void *arg)
{
    struct volley *volley = arg;
    struct payload payload =
        db_committed(result) ? read_claim(volley, result) : (struct payload){0};

    if (result->status == DB_REJECTED)
        log_warn("a drill could not go on: %s", result->error.detail);
    if (payload.data.data && volley->endpoint->send_fingerprint)
        fingerprinter_submit(volley->lane->dispatcher->fingerprinter, &payload, send_all, volley);
    else
        send_all(payload.data.data ? &payload : NULL, volley);
}

static void claim(struct volley *volley, unsigned count)
{
    struct lane *lane = volley->lane;
    struct dispatcher *dispatcher = lane->dispatcher;
    struct db_call *call = db_call_new(&sql_drills_claim);

    for (size_t i = 0; i < count; i++) {
        volley->shots[i] = (struct shot){.volley = volley, .holds_slot = true};
        scheduler_start(&dispatcher->scheduler, &lane->seat, cost_of(volley),
                        dispatch_now(dispatcher));
    }
    make_way(lane, false);
    volley->endpoint = endpoint_hold(lane->endpoint);
    volley->claimed_at = clock_monotonic();
    db_bind_int(call, "drill_id", volley->plan.drill_id);
    db_bind_int(call, "version", volley->endpoint->version);
    db_bind_int(call, "count", count);
    db_bind_int(call, "token", volley->token);
    db_bind_duration(call, "lease",
                     timeout_of(volley) + claim_lease_beyond_timeout(dispatcher->config));
    db_submit(dispatcher->large_reads, call, on_claimed, volley);
}

/* How many to start now. It leaves half of the daemon's free slots to others. */
static unsigned room_for(const struct volley *volley)
{
    const struct lane *lane = volley->lane;
    const struct fair *fair = &lane->dispatcher->scheduler.fair;
    unsigned spare = fair->capacity - MIN(fair->capacity, fair->held[STANDING_ANSWERING]);
    unsigned affordable = spare > 0 ? MAX(spare / 2 / cost_of(volley), 1) : 0;

    if (lane->stale || lane->seat.granted > 0)
        return 0;
    return throttle_burst(&lane->seat.throttle, MIN(volley->plan.count, affordable),
                          dispatch_now(lane->dispatcher));
}

static void gather(struct volley *volley)
{
    struct lane *lane = volley->lane;
    const struct health *health = &lane->seat.throttle.health;
    unsigned count = room_for(volley);

    /* A later look finds the drill again, or ends it. */
    if (!lane->owned || (!lane->stale && !lane->endpoint->usable) || health->probe_gap > 0 ||
        health->hold_until > dispatch_now(lane->dispatcher))
        volley_free(volley);
    else if (count > 0)
        claim(volley, count);
    else
        timer_set(&volley->next_step, GATHER_GAP);
}

static void step(void *arg)
{
    struct volley *volley = arg;

    if (volley->endpoint)
        record(volley);
    else
        gather(volley);
}

void volley_start(struct lane *lane, const struct volley_plan *plan)
{
    struct volley *volley = mem_zalloc(1, sizeof *volley + plan->count * sizeof(struct shot));

    volley->plan = *plan;
    volley->lane = lane_hold(lane);
    volley->token = claim_new_token();
    lane->volley = volley;
    make_way(lane, true);
    list_append(&lane->dispatcher->drills.volleys, &volley->link);
    timer_init(&volley->next_step, lane->dispatcher->loop, step, volley);
    timer_set(&volley->next_step, 0);
}

void volleys_abandon(struct dispatcher *dispatcher)
{
    LIST_EACH (volley, &dispatcher->drills.volleys, struct volley, link)
        volley_free(volley);
}
