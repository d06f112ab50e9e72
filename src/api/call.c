#include "api/call.h"

#include "api/audit.h"
#include "base/log.h"
#include "db/json.h"

const char *call_text(const struct call *call, const char *name)
{
    return json_string_value(json_object_get(call->args, name));
}

bool call_check_ready(const struct call *call, struct error *err)
{
    return call->api->ready ||
           error_set(err, ERROR_UNAVAILABLE, "hookd is starting, and is waiting for the database");
}

bool call_refuse_path(const struct call *call, struct error *err)
{
    return error_set(err, ERROR_NOT_FOUND, "there is nothing at %s", http_path(call->request));
}

bool call_read_fields(const struct call *call, json_t *out, struct span object, struct error *err)
{
    const struct field *fields = call->route->body;

    return field_read_object(out, fields, object, err) && access_check_fields(call, out, err) &&
           field_check_required(out, fields, err);
}

void call_announce_change(const struct call *call)
{
    call->api->options.on_change(call->api->options.arg);
}

void call_reply(struct call *call, unsigned status, struct buf *json)
{
    if (status == 0)
        status = call->route->status ? call->route->status : 200;
    buf_add_char(json, '\n');
    http_respond(call->request, status, "application/json", json);
}

static void complain(struct call *call, const struct error *err)
{
    usec now = clock_monotonic();

    if (now < call->api->next_complaint)
        return;
    call->api->next_complaint = now + SECOND;
    log_write(err->kind == ERROR_INTERNAL ? LOG_LEVEL_ERROR : LOG_LEVEL_WARN, "%s %s: %s",
              call->route->method, call->route->path, err->detail);
}

void call_fail(struct call *call, const struct error *err)
{
    struct error shown = *err;

    /* The cause names hosts and tables, which are for the operator's eyes. */
    if (err->kind >= ERROR_INTERNAL) {
        call->api->meters.failures[err->kind == ERROR_UNAVAILABLE]++;
        complain(call, err);
    }
    if (err->kind == ERROR_INTERNAL)
        error_set(&shown, ERROR_INTERNAL, "hookd failed at this; its log says why");
    else if (strcmp(err->code, "unavailable") == 0)
        error_set(&shown, ERROR_UNAVAILABLE, "the database is unavailable; hookd's log says why");
    http_respond_error(call->request, &shown);
}

static void on_result(const struct db_result *result, void *arg)
{
    struct call *call = arg;

    if (!db_committed(result)) {
        call_fail(call, &result->error);
        return;
    }
    if (strcmp(call->route->method, "GET") != 0)
        call_announce_change(call);
    call->then(call, result);
}

struct db_call *call_prepare(const struct call *call, const struct sql_query *query)
{
    struct db_call *transaction = db_call_new(query);

    db_bind_members(transaction, call->args);
    if (call->route->then) {
        db_call_add(transaction, call->route->then);
        db_bind_members(transaction, call->args);
    }
    audit_add_entry(transaction, call);
    return transaction;
}

void call_run(struct call *call, const struct sql_query *query,
              void (*then)(struct call *call, const struct db_result *result))
{
    call->then = then;
    db_submit(call->api->db, call_prepare(call, query), on_result, call);
}

bool call_find_row(struct db_rows *row, struct call *call, const struct db_result *result)
{
    struct error err;

    *row = db_last_rows(result);
    if (db_next(row))
        return true;
    call_refuse_path(call, &err);
    call_fail(call, &err);
    return false;
}

void call_reply_row(struct call *call, const struct db_result *result)
{
    struct db_rows row;
    struct buf json = {0};

    if (!call_find_row(&row, call, result))
        return;
    db_row_to_json(&json, &row);
    call_reply(call, 0, &json);
}

static void reply_nothing(struct call *call, const struct db_result *result)
{
    struct db_rows row;

    if (call_find_row(&row, call, result))
        http_respond(call->request, 204, NULL, NULL);
}

void call_answer_row(struct call *call)
{
    call_run(call, call->route->sql, call_reply_row);
}

void call_answer_nothing(struct call *call)
{
    call_run(call, call->route->sql, reply_nothing);
}
