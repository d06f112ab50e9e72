#include "dispatch/claim.h"

#include "base/mem.h"

/* Opening a plain connection holds up the loop for 0.2 ms, and a TLS handshake for 1 to 5 ms.
 * Everyone else waits meanwhile, so a round opens 50 of the one or 4 of the other, and a
 * quarter more for endpoints that are answering. */
enum {
    PLAIN_EFFORT = 2,
    TLS_EFFORT = 25
};

static const struct round_limits limits = {.requests = 500, .effort = 100, .spare_effort = 25};

/* A backlog on this few endpoints is limited only by how often they are claimed for. */
enum {
    FEW_ENDPOINTS = 4
};

/* A claim costs more for each endpoint than for each row. So the more rows a claim has taken, the
 * longer the next lets rows gather, unless there is a backlog. */
#define GAP_FOR_EACH_CLAIMED (MILLISECOND / 12)

/* Shorter than the gap between discoveries, so that what one finds can be claimed at once. */
#define LEAST_GATHERING (ROUND_GAP * 3 / 4)

/* Work that has been due this long is a backlog, not an arrival that the last claim just missed. */
#define BACKLOG_AGE (100 * MILLISECOND)

/* A lane that is being claimed for. */
struct claimant {
    int64_t id;
    struct lane *lane;         /* held */
    struct endpoint *endpoint; /* held: the version that is claimed under */
    unsigned claimed;
};

struct claimer {
    const struct config *config;
    const struct db_clock *clock;
    struct lanes *lanes;
    struct sender *sender;

    /* The open claim. */
    struct claim_request *request;
    bool short_of_connections;
    size_t count;
    struct claimant claimants[]; /* by id; room for as many as a round has requests */
};

struct claimer *claimer_new(const struct config *config, const struct db_clock *clock,
                            struct lanes *lanes, struct sender *sender)
{
    struct claimer *claimer =
        mem_zalloc(1, sizeof *claimer + limits.requests * sizeof(struct claimant));

    *claimer = (struct claimer){.config = config, .clock = clock, .lanes = lanes, .sender = sender};
    return claimer;
}

void claimer_free(struct claimer *claimer)
{
    free(claimer);
}

static int compare_ids(const void *a, const void *b)
{
    int64_t left = ((const struct claimant *)a)->id;
    int64_t right = ((const struct claimant *)b)->id;

    return (left > right) - (left < right);
}

static struct claimant *claimant_of(struct claimer *claimer, int64_t endpoint_id)
{
    const struct claimant key = {.id = endpoint_id};

    return bsearch(&key, claimer->claimants, claimer->count, sizeof key, compare_ids);
}

static unsigned effort_to_open(const struct endpoint *endpoint, bool https)
{
    if (!https)
        return PLAIN_EFFORT;
    return endpoint->tls && endpoint->tls->dear ? SCHEDULER_DEAR_EFFORT : TLS_EFFORT;
}

static unsigned reserve_connection(const struct endpoint *endpoint, void *sender)
{
    struct gateway_openings openings = sender_reserve_connection(sender, endpoint);
    unsigned effort = openings.to_receiver ? effort_to_open(endpoint, endpoint->url.https) : 0;

    /* An abridged endpoint does not say where its tokens come from. */
    if (openings.to_token_server)
        effort += effort_to_open(endpoint, !endpoint->oauth2 || endpoint->oauth2->token_url.https);
    return effort;
}

static void add_claimant(struct lane *lane, void *arg)
{
    struct claimer *claimer = arg;

    claimer->claimants[claimer->count++] =
        (struct claimant){.id = lane_id(lane),
                          .lane = lane_hold(lane),
                          .endpoint = endpoint_hold(lane_endpoint(lane))};
}

static struct claim_request *make_request(const struct claimer *claimer, int64_t nonce)
{
    const struct config *config = claimer->config;
    struct claim_request *request =
        mem_zalloc(1, sizeof *request + claimer->count * sizeof(struct claim_item));

    request->lease = lease_new(config->request_timeout, config->lease_margin, clock_monotonic());
    request->nonce = nonce;
    request->count = claimer->count;
    for (size_t i = 0; i < claimer->count; i++)
        request->items[i] = lane_begin_claim(claimer->claimants[i].lane);
    return request;
}

bool claimer_add(struct claimer *claimer, struct round_call *round, unsigned most)
{
    struct round_limits allowed = limits;

    allowed.requests = MIN(most, limits.requests);
    sender_begin_plan(claimer->sender);

    struct lanes_plan plan =
        lanes_plan(claimer->lanes, allowed, reserve_connection, claimer->sender);
    if (plan.count == 0)
        return false;
    assert(plan.count <= limits.requests);
    claimer->short_of_connections = plan.short_of_connections;
    lanes_each_granted(claimer->lanes, add_claimant, claimer);
    qsort(claimer->claimants, claimer->count, sizeof(struct claimant), compare_ids);
    claimer->request = make_request(claimer, round->nonce);
    round_call_claim(round, claimer->request);
    return true;
}

/* Gives the request to the caller. */
static struct claim_request *close_claim(struct claimer *claimer)
{
    struct claim_request *request = claimer->request;

    lanes_end_plan(claimer->lanes);
    for (size_t i = 0; i < claimer->count; i++) {
        endpoint_release(claimer->claimants[i].endpoint);
        lane_release(claimer->claimants[i].lane);
    }
    claimer->count = 0;
    claimer->request = NULL;
    return request;
}

/* Gives how many there were. */
static size_t hand_to_sender(struct claimer *claimer, struct claim_answer *answer)
{
    size_t count = 0;

    for (struct claimed_delivery delivery; claim_answer_next_delivery(answer, &delivery); count++) {
        struct claimant *claimant = claimant_of(claimer, delivery.id.endpoint);

        claimant->claimed++;
        if (delivery.is_test)
            lane_note_test_claimed(claimant->lane, delivery.due_at);
        sender_add(claimer->sender, claimant->lane, claimant->endpoint, &delivery,
                   &claimer->request->lease);
    }
    return count;
}

/* True if an endpoint has a backlog. */
static bool note_what_is_left(struct claimer *claimer, struct claim_answer *answer)
{
    usec backlog_before = db_clock_now(claimer->clock) - BACKLOG_AGE;
    bool backlog = false;

    for (struct queue_head head; claim_answer_next_head(answer, &head);) {
        const struct claimant *claimant = claimant_of(claimer, head.endpoint_id);
        struct lane *lane = claimant->lane;

        if (head.version > 0)
            lane_note_version(lane, head.version);
        else if (head.due_at != NEVER)
            lane_reload(lane); /* the read will find that the endpoint is gone */
        lane_note_claim(lane, claimant->claimed,
                        claimer->request->items[claimant - claimer->claimants].bound, &head);
        backlog |= head.due_at < backlog_before && lane_endpoint(lane)->rate_limit == 0;
    }
    return backlog;
}

static usec gap_after(const struct claimer *claimer, size_t claimed, bool backlog)
{
    if (claimer->short_of_connections || claimed >= limits.requests / 2)
        return 0;
    if (!backlog)
        return LEAST_GATHERING + (usec)claimed * GAP_FOR_EACH_CLAIMED;
    return claimed > 0 && claimer->count <= FEW_ENDPOINTS ? 0 : ROUND_GAP;
}

usec claimer_finish(struct claimer *claimer, struct claim_answer *answer)
{
    size_t claimed = hand_to_sender(claimer, answer);
    bool backlog = note_what_is_left(claimer, answer);
    usec gap = gap_after(claimer, claimed, backlog);

    free(close_claim(claimer));
    sender_flush(claimer->sender);
    return gap;
}

struct claim_request *claimer_fail(struct claimer *claimer)
{
    return close_claim(claimer);
}
