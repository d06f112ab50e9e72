#include "ops/ops.h"

#include <assert.h>

#include "base/mem.h"
#include "dispatch/pull/pulls.h"
#include "ops/answers.h"
#include "ops/application_names.h"
#include "ops/archived.h"
#include "ops/arguments.h"
#include "ops/call.h"
#include "ops/callers.h"
#include "ops/former_tenant.h"
#include "ops/monitor.h"
#include "ops/owners.h"
#include "ops/payloads.h"
#include "ops/rates.h"
#include "store/fingerprinter.h"
#include "store/shaper.h"
#include "store/thread_queue.h"

struct ops {
    struct op_services services;
    bool ready;
    bool closing;
};

struct ops *ops_new(struct event_base *loop, const struct ops_options *options)
{
    const struct config *config = options->config;
    struct ops *ops = NEW(struct ops);

    ops->services = (struct op_services){
        .config = config,
        .own_url = options->own_url,
        .db = db_new(loop, &(struct db_options){.url = config->database_url,
                                                .purpose = "api",
                                                .connections = 4,
                                                .max_waiting = 1000,
                                                .deadline = 5 * SECOND}),
        .archive = archived_open_pool(loop, config->archive_url),
        .ingest = ingest_new(loop, config->database_url, options->ingest_watcher, options->arg),
        .readers = thread_queue_new(loop),
        .key_checks = thread_queue_new(loop),
        .fingerprinter = fingerprinter_new(loop, 64 * MIB),
        .shaper = shaper_new(loop, 64 * MIB),
        .callers = callers_new(loop, config),
        .answers = answers_new(loop),
        .application_names = application_names_new(loop, config->database_url),
        .monitor = monitor_new(loop, config->database_url),
        .owners = owners_new(),
        .pulls = pulls_new(loop, config, options->most_waiting),
        .telemetry = options->telemetry,
        .on_change = options->on_change,
        .arg = options->arg,
    };
    ops->services.rates = rates_new(loop, ops->services.db, config);
    return ops;
}

void ops_set_ready(struct ops *ops)
{
    ops->ready = true;
    rates_start(ops->services.rates);
    monitor_set_ready(ops->services.monitor);
}

void ops_stop_waiting(struct ops *ops)
{
    pulls_stop(ops->services.pulls);
}

void ops_free(struct ops *ops)
{
    if (!ops)
        return;
    ops->closing = true;
    thread_queue_free(ops->services.readers);
    callers_free(ops->services.callers);
    pulls_free(ops->services.pulls);
    ingest_free(ops->services.ingest);
    db_free(ops->services.archive);
    db_free(ops->services.db);
    thread_queue_free(ops->services.key_checks); /* after all that hand it work */
    monitor_free(ops->services.monitor); /* after the pool, which may still answer its probes */
    rates_free(ops->services.rates);
    answers_free(ops->services.answers);
    application_names_free(ops->services.application_names);
    owners_free(ops->services.owners);
    fingerprinter_free(ops->services.fingerprinter);
    shaper_free(ops->services.shaper);
    free(ops);
}

bool ops_check_ready(const struct ops *ops, struct error *err)
{
    return ops->ready ||
           error_set(err, ERROR_UNAVAILABLE, "hookd is starting, and is waiting for the database");
}

struct op_call *op_call_new(const struct ops *ops, enum op_id id)
{
    struct op_call *call = NEW(struct op_call);

    call->op = &op_table[id];
    call->services = &ops->services;
    call->max_event_size = ops->services.config->max_event_size;
    call->values = mem_check(json_object());
    if (call->op->batch)
        call->items = mem_check(json_array());
    if (call->op->audit)
        call->as_written = mem_check(json_object());
    return call;
}

struct op_call *op_call_follow(const struct ops *ops, const struct op_call *previous, enum op_id id,
                               struct error *err)
{
    enum permission needs = op_table[id].needs;

    if (ops->closing) {
        op_refuse_while_stopping(err);
        return NULL;
    }
    if (previous->admitted && needs != PERMIT_ANYONE &&
        !access_check(&previous->caller, needs, err))
        return NULL;

    struct op_call *call = op_call_new(ops, id);
    call->caller = previous->caller;
    call->admitted = previous->admitted;
    call->admitted_at = previous->admitted_at;
    return call;
}

void op_call_watch_caller(struct op_call *call, bool (*has_left)(void *arg))
{
    call->caller_has_left = has_left;
}

void op_call_free(struct op_call *call)
{
    if (!call)
        return;
    json_decref(call->values);
    json_decref(call->items);
    json_decref(call->as_written);
    buf_free(&call->answer.body);
    free(call->target);
    free(call->owner);
    free(call);
}

static void on_identified(const struct key_holder *holder, const struct error *failure, void *arg)
{
    struct op_call *call = arg;
    struct error err;

    if (holder && access_check(holder, call->op->needs, &err) &&
        (holder->role != ROLE_PORTAL ||
         rates_take_portal_request(call->services->rates, holder->tenant, &err))) {
        call->caller = *holder;
        call->admitted = true;
        call->admitted_at = clock_monotonic();
        call->done(NULL, NULL, call->arg);
    } else {
        op_fail(call, holder ? &err : failure);
    }
}

void ops_admit(struct ops *ops, struct op_call *call, struct span key, op_done *done, void *arg)
{
    struct callers *callers = ops->services.callers;
    const struct key_holder *admin = callers_find_admin(callers, key);
    struct error err;

    assert(!call->admitted); /* its arguments were checked for the first key */
    call->done = done;
    call->arg = arg;
    if (call->op->needs == PERMIT_ANYONE)
        done(NULL, NULL, arg);
    else if (admin)
        on_identified(admin, NULL, call);
    else if (!callers_check_shape(key, &err) || !ops_check_ready(ops, &err))
        op_fail(call, &err);
    else if (call->op->offline)
        callers_find_offline(callers, key, call->op->needs, on_identified, call);
    else
        callers_find(callers, key, on_identified, call);
}

static bool check_caller(struct op_call *call, struct error *err)
{
    if (call->op->needs == PERMIT_ANYONE)
        return true;
    if (!call->admitted)
        return error_set(err, ERROR_UNAUTHORIZED, "this needs a key");

    const char *scope = access_scope(&call->caller);
    if (scope)
        json_object_set_new(call->values, "scope", json_string(scope));
    if (call->caller.role == ROLE_PORTAL) {
        json_object_set_new(call->values, "by_portal", json_true());
        json_object_set_new(call->values, "portal_key", json_integer(call->caller.id));
    }
    if (call->caller.hides_payloads)
        json_object_set_new(call->values, "hides_payloads", json_true());
    return true;
}

static bool check_arguments(struct op_call *call, struct error *err)
{
    const struct op *op = call->op;

    if (op->target && !call->target)
        return op_refuse_object(err);
    if (op->batch) {
        return json_array_size(call->items) > 0 ||
               error_set(err, ERROR_INVALID, "the batch has no events");
    }
    if (op->preset.name)
        json_object_set_new(call->values, op->preset.name, json_string(op->preset.value));
    return op_call_check_fields(call, err) && (!op->check || op->check(call, call->values, err));
}

void ops_run(struct ops *ops, struct op_call *call, op_done *done, void *arg)
{
    struct error err;

    call->done = done;
    call->arg = arg;
    if (check_caller(call, &err) && (call->op->offline || ops_check_ready(ops, &err)) &&
        check_arguments(call, &err) && former_tenant_hide(call, &err) && payloads_guard(call, &err))
        call->op->run(call);
    else
        op_fail(call, &err);
}
