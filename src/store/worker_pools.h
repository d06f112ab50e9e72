/* worker_pools.h: the database connections of the dispatcher and of the background jobs. They are
 * divided by purpose, so that slow work delays no quick work. Nothing connects until it is used. */
#pragma once

#include "base/clock.h"

struct db;
struct event_base;

struct queue_pools {
    struct db *session; /* the one connection that holds the shard locks */
    struct db *settle;
    struct db *reads;       /* small and quick */
    struct db *large_reads; /* big payloads, so that they delay no small ones */
    struct db *order;       /* lets held deliveries go */
    struct db *chores;      /* scans and bulk writes */
};

/* `url` must outlive the pools. */
struct queue_pools queue_pools_open(struct event_base *loop, const char *url);

/* Fails every open call; their callbacks must submit no more. */
void queue_pools_close(const struct queue_pools *pools);

/* Ends the connections of every pool but `session`. New ones open as they are needed. */
void queue_pools_reconnect(const struct queue_pools *pools);

/* A job's step that runs for longer than this no longer keeps other steps waiting. */
#define LONG_STEP (250 * MILLISECOND)

/* A pool that several jobs share. It opens more than one connection only beside a long step. */
struct db *job_pool_open(struct event_base *loop, const char *url, unsigned connections);
void job_pool_close(struct db *db);
