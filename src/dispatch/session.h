/* session.h: the dispatcher's own database session, and the rounds that it runs one at a time.
 *
 * The session holds the shard locks, so a daemon that has lost its locks cannot claim. A round is
 * one transaction: store changed health, balance the shards, claim, and discover new work. Every
 * answer is small, so that a frozen daemon cannot leave the server stuck writing, with the locks
 * held. */
#pragma once

#include "base/timer.h"
#include "db/pool.h"

/* A round costs much the same for one delivery as for a dozen, so rounds keep this far apart. */
#define ROUND_GAP (10 * MILLISECOND)

struct dispatcher;

enum session_state {
    SESSION_NEW,
    SESSION_APART,
    SESSION_JOINED,
    SESSION_ENDED
};

/* The times are monotonic. */
struct session {
    struct db *db;
    enum session_state state;
    int64_t nonce;
    char *cursor; /* the snapshot up to which work has been discovered */
    struct timer next_round;
    bool running;
    bool asked_to_look;
    bool was_lost;
    usec started_at; /* of the latest round */
    usec claim_at;   /* the next claim waits until then, to gather more */
    usec poll_gap;
};

void session_init(struct dispatcher *dispatcher);
void session_free(struct dispatcher *dispatcher); /* but not its pool */
void session_start(struct dispatcher *dispatcher);

/* Looks for new work soon. */
void session_look_soon(struct dispatcher *dispatcher);

/* The scheduler may have work sooner than it had. */
void session_reschedule(struct dispatcher *dispatcher);

/* How long a daemon may be silent before its session is ended. */
usec session_patience(const struct dispatcher *dispatcher);

/* Once the dispatcher is stopping: whether the shards have been let go. */
bool session_has_ended(const struct dispatcher *dispatcher);
