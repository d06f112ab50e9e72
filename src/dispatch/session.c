#include "dispatch/session.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/random.h"
#include "dispatch/claim.h"
#include "dispatch/dispatcher.h"
#include "sql/embedded.h"
#include "store/encryption.h"

#define IDLE_POLL_GAP (100 * MILLISECOND)
#define REJOIN_GAP (100 * MILLISECOND)

/* A daemon may start just as an outage ends. The others reconnect well within this. */
#define NEWCOMER_GRACE (2 * SECOND)

/* Past this many endpoints in one round, the news comes by another connection. */
enum {
    MOST_DISCOVERED = 1500
};

struct round {
    struct dispatcher *dispatcher;
    struct claim *claim;
    bool saves_all_health;
    size_t balance_set, cursor_set;
};

static void schedule(struct dispatcher *dispatcher)
{
    struct session *session = &dispatcher->session;
    usec now = clock_monotonic();
    bool urgent = session->asked_to_look || dispatcher->lanes.to_save.count > 0;
    usec at = session->started_at + (urgent ? ROUND_GAP : session->poll_gap);
    usec work_at =
        settle_is_behind(dispatcher)
            ? NEVER
            : scheduler_next_work(&dispatcher->scheduler, now + dispatcher->clock_offset);

    if (work_at != NEVER)
        at = MIN(at, MAX(work_at - dispatcher->clock_offset, session->claim_at));
    if (dispatcher->stopped || dispatcher->shards.leaving || dispatcher->shards.to_unlock)
        at = now;
    if (at < session->next_round.due)
        timer_set(&session->next_round, at - now);
}

void session_reschedule(struct dispatcher *dispatcher)
{
    if (dispatcher->session.state == SESSION_JOINED && !dispatcher->session.running)
        schedule(dispatcher);
}

void session_look_soon(struct dispatcher *dispatcher)
{
    if (dispatcher->session.asked_to_look && !dispatcher->stopped)
        return;
    dispatcher->session.asked_to_look = true;
    session_reschedule(dispatcher);
}

bool session_has_ended(const struct dispatcher *dispatcher)
{
    return dispatcher->session.state != SESSION_JOINED;
}

usec session_patience(const struct dispatcher *dispatcher)
{
    return CLAMP(dispatcher->config->lease_margin / 2, 1500 * MILLISECOND, 10 * SECOND);
}

static void leave(struct dispatcher *dispatcher, enum session_state state)
{
    dispatcher->session.state = state;
    shards_lose_all(dispatcher);
    db_close_idle(dispatcher->session.db);
}

/* The database read its clock at some moment during the round, which bounds the offset. */
static void read_cursor(struct dispatcher *dispatcher, struct db_rows row)
{
    struct session *session = &dispatcher->session;

    db_next(&row);
    free(session->cursor);
    session->cursor = mem_strdup(db_read_text(&row));

    usec database_now = db_read_time(&row);
    usec least = database_now - clock_monotonic();
    usec most = database_now - session->started_at;
    dispatcher->clock_offset = CLAMP(dispatcher->clock_offset, least, most);
}

/* True if there was any. */
static bool read_news(struct dispatcher *dispatcher, struct db_rows work, struct db_rows changes)
{
    lanes_read_work(dispatcher, work, dispatcher->shards.owned);
    if (db_row_count(&work) == MOST_DISCOVERED)
        census_take_soon(dispatcher);
    if (db_row_count(&changes) == MOST_DISCOVERED)
        lanes_reload_all(dispatcher);
    if (db_row_count(&changes) > 0)
        drills_look_soon(dispatcher); /* a new drill touches its endpoint */
    while (db_next(&changes)) {
        struct lane *lane = lane_find(dispatcher, db_read_int(&changes));

        if (lane)
            lane_note_version(lane, db_read_int(&changes));
    }
    return db_row_count(&work) > 0;
}

static void read_round(const struct round *round, const struct db_result *result)
{
    struct dispatcher *dispatcher = round->dispatcher;
    struct session *session = &dispatcher->session;

    read_cursor(dispatcher, db_rows_of(result, round->cursor_set));
    if (round->claim)
        session->claim_at = session->started_at + claim_read(round->claim, result);

    bool news = read_news(dispatcher, db_rows_of(result, round->cursor_set + 1),
                          db_rows_of(result, round->cursor_set + 2));
    session->poll_gap = news ? ROUND_GAP : MIN(session->poll_gap * 9 / 8, IDLE_POLL_GAP);
    lanes_saved(dispatcher);
    if (round->saves_all_health)
        shards_health_saved(dispatcher);
    if (round->balance_set)
        shards_read_balance(dispatcher, db_rows_of(result, round->balance_set));
}

/* What cut this session off may have cut them off too, and each would wait out its own deadline. */
static void reconnect_pools(struct dispatcher *dispatcher)
{
    db_reconnect(dispatcher->chores);
    db_reconnect(dispatcher->reads);
    db_reconnect(dispatcher->large_reads);
    db_reconnect(dispatcher->settler.db);
}

/* After any failure it is unknown which locks are held, so the session starts afresh. */
static void lose(struct dispatcher *dispatcher, const struct error *why)
{
    struct session *session = &dispatcher->session;

    if (session->state == SESSION_JOINED && !dispatcher->stopped) {
        log_warn("delivery is suspended: %s", why->detail);
        reconnect_pools(dispatcher);
    }
    session->was_lost = true;
    leave(dispatcher, SESSION_APART);
    timer_set(&session->next_round, why->kind == ERROR_UNAVAILABLE ? REJOIN_GAP : SECOND);
}

static void on_round(const struct db_result *result, void *arg)
{
    struct round *round = arg;
    struct dispatcher *dispatcher = round->dispatcher;

    if (db_committed(result)) {
        read_round(round, result);
    } else {
        if (round->claim)
            claim_fail(round->claim, result->status == DB_UNKNOWN);
        lose(dispatcher, &result->error);
    }
    dispatcher->session.running = false;
    session_reschedule(dispatcher);
    free(round);
}

static void run_round(struct dispatcher *dispatcher)
{
    struct session *session = &dispatcher->session;
    struct round *round = NEW(struct round);
    struct db_call *call = db_call_new(&sql_shards_check_session);

    db_bind_int(call, "nonce", session->nonce);
    round->dispatcher = dispatcher;
    round->saves_all_health = lanes_add_save(dispatcher, call);
    round->balance_set = shards_add_upkeep(dispatcher, call);
    if (session->started_at >= session->claim_at && !settle_is_behind(dispatcher))
        round->claim = claim_add(dispatcher, call);
    round->cursor_set = db_call_add(call, &sql_queue_cursor);
    db_call_add(call, &sql_queue_discover);
    db_bind_text(call, "cursor", session->cursor);
    db_bind_int(call, "shards", (int64_t)dispatcher->shards.owned);
    db_bind_int(call, "most", MOST_DISCOVERED);
    db_submit(session->db, call, on_round, round);
}

static void on_joined(const struct db_result *result, void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct session *session = &dispatcher->session;

    session->running = false;
    if (!db_committed(result)) {
        lose(dispatcher, &result->error);
        return;
    }
    read_cursor(dispatcher, db_last_rows(result));
    if (session->was_lost)
        log_info("delivery resumes");
    leases_give_grace(dispatcher, session->was_lost ? NEVER : NEWCOMER_GRACE);
    session->state = SESSION_JOINED;
    session->poll_gap = ROUND_GAP;
    timer_set(&session->next_round, 0);
}

static void join(struct dispatcher *dispatcher)
{
    struct session *session = &dispatcher->session;
    struct db_call *call = db_call_new(&sql_shards_join);

    session->nonce = (int64_t)random_u64();
    db_bind_int(call, "nonce", session->nonce);
    db_bind_int(call, "patience", session_patience(dispatcher) / MILLISECOND);
    encryption_add_query(call, &sql_encryption_announce, &dispatcher->config->encryption_key);
    db_call_add(call, &sql_queue_cursor);
    db_submit(session->db, call, on_joined, dispatcher);
}

static void on_due(void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct session *session = &dispatcher->session;

    if (dispatcher->stopped) {
        shards_leave(dispatcher, dispatcher->shards.owned);
        if (session->state != SESSION_JOINED || dispatcher->lanes.to_save.count == 0) {
            leave(dispatcher, SESSION_ENDED);
            return;
        }
    }
    session->running = true;
    session->asked_to_look = false;
    session->started_at = clock_monotonic();
    if (session->state == SESSION_JOINED) {
        claims_release_unseen(dispatcher);
        run_round(dispatcher);
    } else {
        join(dispatcher);
    }
}

void session_init(struct dispatcher *dispatcher)
{
    timer_init(&dispatcher->session.next_round, dispatcher->loop, on_due, dispatcher);
}

void session_start(struct dispatcher *dispatcher)
{
    dispatcher->session.state = SESSION_APART;
    timer_set(&dispatcher->session.next_round, 0);
}

void session_free(struct dispatcher *dispatcher)
{
    timer_destroy(&dispatcher->session.next_round);
    free(dispatcher->session.cursor);
}
