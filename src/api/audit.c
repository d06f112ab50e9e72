#include "api/audit.h"

#include "api/call.h"
#include "api/page.h"
#include "base/mem.h"
#include "base/scan.h"
#include "sql/embedded.h"

const struct field audit_filters[] = {
    {"tenant", FIELD_NAME},
    {"object", FIELD_NAME},
    {"key_id", FIELD_ID, .prefix = "key"},
    {.more = page_fields},
};

/* Decided by kind, so that a new field cannot be overlooked: secrets, URLs, headers and payloads
 * are all free text or free JSON. */
static bool may_be_secret(const struct field *field)
{
    return !field || field->kind == FIELD_TEXT || field->kind == FIELD_JSON ||
           field->kind == FIELD_OBJECT;
}

static void bind_fields(struct db_call *transaction, const struct call *call)
{
    struct span rest = call->body;
    struct buf json = {0};

    buf_add_char(&json, '{');
    for (struct span key, value; scan_member(&rest, &key, &value);) {
        struct span name = {key.data + 1, key.size - 2};

        if (scan_type_of(value) != SCAN_NULL && may_be_secret(field_find(call->route->body, name)))
            value = span_of("\"********\"");
        buf_printf(&json, "%s%.*s:%.*s", json.size > 1 ? "," : "", (int)key.size, key.data,
                   (int)value.size, value.data);
    }
    buf_add_char(&json, '}');
    db_bind_text(transaction, "fields", json.data);
    buf_free(&json);
}

/* What the path names. For a route that makes something, the query prefers the new id. */
static void bind_object(struct db_call *transaction, const struct http_match *match)
{
    struct buf object = {0};

    if (match->count > 0 && http_path_decode(&object, match->captures[match->count - 1].value))
        db_bind_text(transaction, "object", object.data);
    buf_free(&object);
}

void audit_add_entry(struct db_call *transaction, const struct call *call)
{
    const struct key_holder *holder = &call->principal.holder;

    if (strcmp(call->route->method, "GET") == 0 || call->audited)
        return;

    char *action = mem_printf("%s %s", call->route->method, call->route->path);
    db_call_add_epilogue(transaction, &sql_audit_record);
    if (holder->id != 0)
        db_bind_int(transaction, "actor_id", holder->id);
    db_bind_text(transaction, "actor_name", holder->name);
    db_bind_text(transaction, "actor_role", role_names[holder->role]);
    db_bind_text(transaction, "action", action);
    bind_object(transaction, &call->match);
    if (call->route->body_size != BODY_BATCH)
        bind_fields(transaction, call);
    db_bind_members(transaction, call->args);
    free(action);
}
