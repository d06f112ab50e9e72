/* scrape.h: GET /metrics. It answers whether or not the database does. */
#pragma once

#include "api/route.h"
#include "base/list.h"
#include "base/metrics.h"

struct event_base;

enum {
    SCRAPE_KEYS_KEPT = 8
};

/* What the API counts. */
struct api_meters {
    uint64_t events[2];   /* new, and duplicate */
    uint64_t failures[2]; /* 500, and 503 */
    struct histogram publish_duration;
};

struct scrapes {
    struct db *db;       /* its own, so that a busy API does not look like a lost database */
    struct list waiting; /* all for the same query */
    struct scrape_key {
        struct key_hash hash;
        usec used_at; /* monotonic; 0 for an empty place */
    } keys[SCRAPE_KEYS_KEPT];
};

void scrapes_init(struct scrapes *scrapes, struct event_base *loop, const char *database_url);

/* Answers those that wait. */
void scrapes_free(struct scrapes *scrapes);

/* A stored key cannot be checked while the database is away, which is when metrics matter most. So
 * the keys that scrape are remembered, each until it is refused or has rested for five minutes. */
void scrapes_note_key(struct scrapes *scrapes, struct span key, bool admitted);
bool scrapes_know_key(struct scrapes *scrapes, struct span key);
void scrapes_forget_keys(struct scrapes *scrapes);

route_handler scrape_answer;
