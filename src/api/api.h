/* api.h: the HTTP API. routes.c lists all that it answers. */
#pragma once

#include "config/config.h"

struct event_base;
struct api;

struct api_options {
    const struct config *config; /* must outlive the API */
    unsigned max_connections;
    /* Something was committed that may be work for a dispatcher. */
    void (*on_change)(void *arg);
    void *arg;
};

/* Listens at once, but answers 503 for all that needs the database until api_set_ready(). */
struct api *api_new(struct event_base *loop, const struct api_options *options, struct error *err);
void api_set_ready(struct api *api);
const char *api_url(const struct api *api);

/* Takes no more requests, and calls `drained` once those begun have been answered. */
void api_drain(struct api *api, void (*drained)(void *arg), void *arg);

/* Accepts NULL. */
void api_free(struct api *api);
