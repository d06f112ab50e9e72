#include "ops/call.h"

#include <inttypes.h>

#include "base/mem.h"
#include "db/json.h"
#include "ops/archived.h"
#include "ops/audit.h"
#include "ops/owners.h"
#include "sql/embedded.h"
#include "store/endpoint_sql.h"

#define LONGEST_LOCK_WAIT (5 * SECOND)

void op_finish(struct op_call *call, struct op_result *result)
{
    call->done(result, NULL, call->arg);
    buf_free(&result->body);
}

void op_fail(struct op_call *call, const struct error *err)
{
    call->done(NULL, err, call->arg);
}

bool op_refuse_object(struct error *err)
{
    return error_set_code(err, ERROR_NOT_FOUND, OP_NO_SUCH_OBJECT, "there is no such object");
}

bool op_refuse_while_stopping(struct error *err)
{
    return error_set_code(err, ERROR_UNAVAILABLE, "shutting_down",
                          "the server is shutting down; try again shortly");
}

void op_fail_as_overloaded(struct op_call *call)
{
    struct error err;

    error_set_code(&err, ERROR_UNAVAILABLE, "overloaded", "too many large events are being read");
    op_fail(call, &err);
}

static void add_own_queries(struct db_call *transaction, const struct op_call *call)
{
    const struct op *op = call->op;
    json_t *parameters = op_parameters_new(call);

    db_call_add(transaction, endpoint_sql_fill(call->query));
    db_bind_members(transaction, parameters);
    if (op->then) {
        db_call_add(transaction, endpoint_sql_fill(op->then));
        db_bind_members(transaction, parameters);
    }
    if (op->audit && !call->audited) {
        audit_add_entry(transaction, &(struct audit_entry){.actor = &call->caller,
                                                           .action = op->audit,
                                                           .object = call->target,
                                                           .fields = op->fields,
                                                           .as_written = call->as_written,
                                                           .values = parameters});
    }
    json_decref(parameters);
}

/* The tenant whose work the call is; NULL if that is not known. */
static const char *tenant_of(const struct op_call *call)
{
    if (call->caller.tenant[0])
        return call->caller.tenant;
    return call->owner ? call->owner : op_text(call, "tenant");
}

/* A call with no known tenant takes its key's turn. Calls that wait for a lock have a line of their
 * own, so that their tenant's other calls pass them. No tenant's name has a line feed. */
static char *turn_of(const struct op_call *call)
{
    const char *tenant = tenant_of(call);
    struct buf name = {0};

    if (tenant)
        buf_add_text(&name, tenant);
    else
        buf_printf(&name, "\nkey %" PRId64, call->caller.id);
    if (call->blocked_since)
        buf_add_text(&name, "\nblocked");
    return buf_take(&name);
}

static void submit_in_turn(struct op_call *call, struct db_call *transaction, db_done *done)
{
    char *turn = turn_of(call);

    db_call_set_tenant(transaction, turn);
    free(turn);
    db_submit(call->services->db, transaction, done, call);
}

static void end_transaction(struct op_call *call, const struct db_result *result)
{
    /* The operations that are audited are those that change something. */
    if (db_committed(result) && call->op->audit)
        call->services->on_change(call->services->arg);
    if (db_committed(result) || call->handles_failure)
        call->next_step(call, result);
    else
        op_fail(call, &result->error);
}

static void fail_transaction(struct op_call *call, const struct error *err)
{
    end_transaction(call, &(struct db_result){.status = DB_UNSENT, .error = *err});
}

static db_done on_answered;

/* Every transaction of every operation is made here, so none can leave out its audit entry, or the
 * history that has been archived. */
static void submit(struct op_call *call, const struct db_result *lent)
{
    struct db_call *transaction =
        db_call_new(call->op->audit ? &sql_session_limit_lock_wait : NULL);
    struct error err;

    if (!archived_begin(transaction, call, lent, &err)) {
        db_call_free(transaction);
        fail_transaction(call, &err);
        return;
    }
    add_own_queries(transaction, call);
    archived_end(transaction, call, lent);
    submit_in_turn(call, transaction, on_answered);
}

static void on_lent(struct op_call *call, const struct db_result *lent, const struct error *err)
{
    if (lent)
        submit(call, lent);
    else
        fail_transaction(call, err);
}

/* A change waits only briefly for a lock, and is then rolled back and tried again. So a locked row
 * never keeps a connection from other calls for long. */
static bool should_wait_again(struct op_call *call, const struct db_result *result)
{
    if (!db_met_lock(result))
        return false;
    if (!call->blocked_since)
        call->blocked_since = clock_monotonic();
    return clock_monotonic() - call->blocked_since < LONGEST_LOCK_WAIT;
}

static void on_answered(const struct db_result *result, void *arg)
{
    struct op_call *call = arg;

    if (archived_is_needed(call, result)) {
        char *turn = turn_of(call);

        archived_fetch(call, result, turn, on_lent);
        free(turn);
    } else if (should_wait_again(call, result)) {
        submit(call, NULL);
    } else {
        const struct db_result own = archived_strip(call, result);

        end_transaction(call, &own);
    }
}

/* The endpoint that the call names, itself or by one of its deliveries; 0 for none. */
static int64_t endpoint_of(const struct op_call *call)
{
    const json_t *id = json_object_get(call->values, "endpoint_id");

    return json_integer_value(id ? id : json_object_get(call->values, "delivery_endpoint"));
}

static void on_owner_found(const struct db_result *result, void *arg)
{
    struct op_call *call = arg;

    if (!db_committed(result)) {
        op_fail(call, &result->error);
        return;
    }

    struct db_rows row = db_last_rows(result);
    if (db_next(&row)) {
        call->owner = mem_strdup(db_read_text(&row));
        owners_remember(call->services->owners, endpoint_of(call), call->owner);
    }
    submit(call, NULL);
}

/* An operator's backend uses one key for all its tenants, and names most things by id. So the
 * tenant of an endpoint is looked up first, unless it is remembered. */
static void start(struct op_call *call, const struct sql_query *query, op_step *next)
{
    int64_t endpoint = tenant_of(call) ? 0 : endpoint_of(call);
    const char *owner = endpoint ? owners_find(call->services->owners, endpoint) : NULL;

    call->query = query;
    call->next_step = next;
    call->blocked_since = 0;
    call->archive.first_asked_at = 0;
    if (owner)
        call->owner = mem_strdup(owner);
    if (owner || !endpoint) {
        submit(call, NULL);
        return;
    }

    struct db_call *look_up = db_call_new(&sql_endpoints_get_tenant);
    db_bind_int(look_up, "endpoint_id", endpoint);
    submit_in_turn(call, look_up, on_owner_found);
}

void op_query(struct op_call *call, const struct sql_query *query, op_step *next)
{
    call->handles_failure = false;
    start(call, query, next);
}

void op_try_query(struct op_call *call, const struct sql_query *query, op_step *next)
{
    call->handles_failure = true;
    start(call, query, next);
}

bool op_find_row(struct db_rows *row, struct op_call *call, const struct db_result *result)
{
    struct error err;

    *row = db_last_rows(result);
    if (db_next(row))
        return true;
    op_refuse_object(&err);
    op_fail(call, &err);
    return false;
}

void op_finish_with_row(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;
    struct op_result shown = {0};

    if (!op_find_row(&row, call, result))
        return;
    db_row_to_json(&shown.body, &row);
    op_finish(call, &shown);
}

static void finish_with_nothing(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;

    if (op_find_row(&row, call, result))
        op_do_nothing(call);
}

void op_give_row(struct op_call *call)
{
    op_query(call, call->op->sql, op_finish_with_row);
}

void op_give_nothing(struct op_call *call)
{
    op_query(call, call->op->sql, finish_with_nothing);
}

void op_do_nothing(struct op_call *call)
{
    op_finish(call, &(struct op_result){0});
}
