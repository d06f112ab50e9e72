/* daemon.h: wires the API, the dispatcher and the jobs to one loop, and runs it. */
#pragma once

#include "config/config.h"

struct daemon_hooks {
    /* Runs once, when the daemon first can accept events at `url`. May be NULL. */
    void (*on_ready)(const char *url, void *arg);
    void *arg;
};

/* Runs until SIGTERM or SIGINT, or until the start proves hopeless; logs why. Returns the exit
 * status. */
int daemon_run(const struct config *config, const struct daemon_hooks *hooks);

/* Applies pending migrations, blocking; logs what it does. Returns the exit status. */
int daemon_migrate(const struct config *config);
