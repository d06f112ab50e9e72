#include "cli/daemon.h"

#include <event2/event.h>
#include <signal.h>

#include "api/api.h"
#include "base/mem.h"
#include "base/timer.h"
#include "cli/descriptors.h"
#include "cli/startup.h"
#include "db/schema.h"
#include "dispatch/dispatch.h"
#include "jobs/jobs.h"

/* How long a stop waits for clients that are slow to send or to read. */
#define API_DRAIN_TIME (15 * SECOND)

static const int stop_signals[] = {SIGTERM, SIGINT};

struct daemon {
    const struct config *config;
    const struct daemon_hooks *hooks;
    struct event_base *loop;
    struct event *signals[COUNT_OF(stop_signals)];
    struct startup *startup;
    struct api *api;
    struct dispatcher *dispatcher;
    struct jobs *jobs;
    bool stopping, api_stopped, dispatcher_stopped;
    struct timer api_deadline;
    int status;
};

static void exit_if_stopped(struct daemon *daemon)
{
    if (daemon->api_stopped && daemon->dispatcher_stopped)
        event_base_loopbreak(daemon->loop);
}

static void on_api_stopped(void *arg)
{
    struct daemon *daemon = arg;

    daemon->api_stopped = true;
    exit_if_stopped(daemon);
}

static void on_dispatcher_stopped(void *arg)
{
    struct daemon *daemon = arg;

    daemon->dispatcher_stopped = true;
    exit_if_stopped(daemon);
}

static void on_stop_signal(evutil_socket_t signal, short what UNUSED, void *arg)
{
    struct daemon *daemon = arg;

    if (daemon->stopping) {
        /* A person's second Ctrl-C means now. Supervisors repeat SIGTERM and mean no such thing. */
        if (signal == SIGINT) {
            log_warn("stopping at once; attempts in flight will be recorded as uncertain");
            event_base_loopbreak(daemon->loop);
        }
        return;
    }
    log_info("stopping, once what is in flight has been recorded");
    daemon->stopping = true;
    startup_free(daemon->startup);
    daemon->startup = NULL;
    timer_set(&daemon->api_deadline, API_DRAIN_TIME);
    api_drain(daemon->api, on_api_stopped, daemon);
    dispatch_stop(daemon->dispatcher, on_dispatcher_stopped, daemon);
}

static void fail(struct daemon *daemon, const struct error *err)
{
    log_error("cannot start: %s", err->detail);
    daemon->status = EXIT_FAILURE;
    event_base_loopbreak(daemon->loop);
}

static void on_database_ready(const struct error *err, void *arg)
{
    struct daemon *daemon = arg;

    if (err) {
        fail(daemon, err);
        return;
    }
    api_set_ready(daemon->api);
    dispatch_start(daemon->dispatcher);
    daemon->jobs = jobs_new(daemon->loop, daemon->config);
    log_info("ready");
    if (daemon->hooks && daemon->hooks->on_ready)
        daemon->hooks->on_ready(api_url(daemon->api), daemon->hooks->arg);
}

static void on_change(void *arg)
{
    const struct daemon *daemon = arg;

    dispatch_wake(daemon->dispatcher);
}

static void warn_of_gaps(const struct config *config)
{
    if (config->encryption_key.count == 0)
        log_warn("encryption_key is not set, so endpoints' secrets are stored unencrypted");
    if (!config->smtp_url)
        log_warn("smtp_url is not set, so the owners of failing endpoints cannot be told by mail");
}

static bool start(struct daemon *daemon, struct error *err)
{
    const struct config *config = daemon->config;
    struct descriptor_budget budget = descriptors_share_out(config->max_in_flight);

    daemon->dispatcher = dispatch_new(
        daemon->loop,
        &(struct dispatch_options){config, budget.in_flight, budget.outgoing_connections}, err);
    if (!daemon->dispatcher)
        return false;
    daemon->api =
        api_new(daemon->loop,
                &(struct api_options){config, budget.api_connections, on_change, daemon}, err);
    if (!daemon->api)
        return false;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        daemon->signals[i] =
            mem_check(evsignal_new(daemon->loop, stop_signals[i], on_stop_signal, daemon));
        event_add(daemon->signals[i], NULL);
    }
    log_info("hookd " HOOKD_VERSION " is listening on %s", api_url(daemon->api));
    warn_of_gaps(config);
    daemon->startup = startup_begin(daemon->loop, config, on_database_ready, daemon);
    return true;
}

int daemon_run(const struct config *config, const struct daemon_hooks *hooks)
{
    struct daemon daemon = {.config = config, .hooks = hooks, .loop = timer_new_loop()};
    struct error err;

    timer_init(&daemon.api_deadline, daemon.loop, on_api_stopped, &daemon);
    if (start(&daemon, &err))
        event_base_dispatch(daemon.loop);
    else
        fail(&daemon, &err);

    startup_free(daemon.startup);
    jobs_free(daemon.jobs);
    api_free(daemon.api);
    dispatch_free(daemon.dispatcher);
    timer_destroy(&daemon.api_deadline);
    for (size_t i = 0; i < COUNT_OF(stop_signals) && daemon.signals[i]; i++)
        event_free(daemon.signals[i]);
    event_base_free(daemon.loop);
    if (daemon.stopping)
        log_info("stopped");
    return daemon.status;
}

int daemon_migrate(const struct config *config)
{
    struct error err;
    PGconn *connection = db_connect(config->database_url, "migrate", &err);
    bool ok = connection && db_migrate(connection, true, &err);

    if (ok)
        log_info("the schema is up to date");
    else
        log_error("cannot migrate: %s", err.detail);
    PQfinish(connection);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
