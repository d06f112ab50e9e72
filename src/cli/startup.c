#include "cli/startup.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/task.h"
#include "base/timer.h"
#include "store/prepare.h"

#define RETRY_GAP (250 * MILLISECOND)

struct startup {
    struct event_base *loop;
    const struct config *config;
    void (*done)(const struct error *err, void *arg);
    void *arg;
    struct task *task;
    struct timer retry;
    struct error last_failure;
};

/* Owns all that it uses, since its thread may outlive the daemon. */
struct
try {
    struct startup *startup;
    char *url;
    struct schedule schedule;
    struct store_settings settings;
    bool ok;
    struct error error;
};

static void try_work(void *arg)
{
    struct try *try = arg;

    try->ok = store_prepare(try->url, &try->settings, &try->error);
}

static void try_done(void *arg)
{
    const struct try *try = arg;
    struct startup *startup = try->startup;

    startup->task = NULL;
    if (try->ok || try->error.kind != ERROR_UNAVAILABLE) {
        startup->done(try->ok ? NULL : &try->error, startup->arg);
        return;
    }
    if (strcmp(try->error.detail, startup->last_failure.detail) != 0)
        log_warn("waiting for the database: %s", try->error.detail);
    startup->last_failure = try->error;
    timer_set(&startup->retry, RETRY_GAP);
}

static void try_release(void *arg)
{
    struct try *try = arg;

    mem_free_secret(try->url);
    explicit_bzero(&try->settings.vault, sizeof try->settings.vault);
    free(try);
}

static void try_once(void *arg)
{
    static const struct task_steps steps = {try_work, try_done, try_release};
    struct startup *startup = arg;
    const struct config *config = startup->config;
    struct try *try = NEW(struct try);

    try->startup = startup;
    try->url = mem_strdup(config->database_url);
    try->schedule = config->retry_schedule;
    try->settings = (struct store_settings){.migrate = config->auto_migrate,
                                            .vault = config->encryption_key,
                                            .max_event_size = config->max_event_size,
                                            .retry_gaps = try->schedule.gaps,
                                            .retry_gap_count = try->schedule.count,
                                            .retry_window = config->retry_window};
    startup->task = task_start(startup->loop, &steps, try);
}

struct startup *startup_begin(struct event_base *loop, const struct config *config,
                              void (*done)(const struct error *err, void *arg), void *arg)
{
    struct startup *startup = NEW(struct startup);

    *startup = (struct startup){.loop = loop, .config = config, .done = done, .arg = arg};
    timer_init(&startup->retry, loop, try_once, startup);
    try_once(startup);
    return startup;
}

void startup_free(struct startup *startup)
{
    if (!startup)
        return;
    task_abandon(startup->task);
    timer_destroy(&startup->retry);
    free(startup);
}
