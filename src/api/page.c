#include "api/page.h"

#include "api/call.h"
#include "api/cursor.h"
#include "db/json.h"

enum {
    USUAL_LIMIT = 50
};

const struct field page_fields[] = {
    {"limit", FIELD_INTEGER, .min = 1, .max = 500},
    {"cursor", FIELD_TEXT, .max = 4096},
    {"since", FIELD_TIME},
    {"until", FIELD_TIME},
    {0},
};

/* Replaces the argument "cursor" with the position inside it. */
static bool open_cursor(struct call *call, const char *cursor)
{
    struct buf position = {0};
    bool ok = cursor_read(&position, call->route->path, span_of(cursor)) &&
              json_object_set_new(call->args, "cursor", json_string(buf_text(&position))) == 0;

    buf_free(&position);
    return ok;
}

static void refuse_cursor(struct call *call)
{
    struct error err;

    error_set_code(&err, ERROR_INVALID, "invalid_cursor", "is damaged, or belongs to another list");
    error_in_field(&err, "cursor");
    call_fail(call, &err);
}

static json_int_t limit_of(const struct call *call)
{
    const json_t *limit = json_object_get(call->args, "limit");

    return limit ? json_integer_value(limit) : USUAL_LIMIT;
}

/* Where a search stopped short, if it did. */
static struct span unfinished_at(struct db_rows rows)
{
    struct span position = {0};

    while (db_next(&rows) && db_seek(&rows, "_unfinished"))
        position = db_read_bytes(&rows);
    return position;
}

static void reply_page(struct call *call, struct db_rows rows)
{
    struct span next = unfinished_at(rows);
    size_t found = db_row_count(&rows) - (next.data ? 1 : 0);
    size_t count = MIN(found, (size_t)limit_of(call));
    struct buf json = {0};

    buf_add_text(&json, "{\"data\":[");
    for (size_t i = 0; i < count && db_next(&rows); i++) {
        if (i > 0)
            buf_add_char(&json, ',');
        db_row_to_json(&json, &rows);
    }
    if (count < found && db_seek(&rows, "_cursor"))
        next = db_read_bytes(&rows);
    if (next.data) {
        buf_add_text(&json, "],\"next_cursor\":\"");
        cursor_add(&json, call->route->path, next);
        buf_add_text(&json, "\"}");
    } else {
        buf_add_text(&json, "],\"next_cursor\":null}");
    }
    call_reply(call, 0, &json);
}

static void on_rows(const struct db_result *result, void *arg)
{
    struct call *call = arg;

    if (db_committed(result))
        reply_page(call, db_last_rows(result));
    else if (call_text(call, "cursor") && span_starts_with(span_of(result->sqlstate), "22"))
        refuse_cursor(call); /* a made-up position that the query could not read */
    else
        call_fail(call, &result->error);
}

void page_answer(struct call *call)
{
    const char *cursor = call_text(call, "cursor");

    if (cursor && !*cursor) {
        json_object_del(call->args, "cursor"); /* as a script's first round sends it */
    } else if (cursor && !open_cursor(call, cursor)) {
        refuse_cursor(call);
        return;
    }
    /* One row more tells whether there is another page. */
    json_object_set_new(call->args, "fetch", json_integer(limit_of(call) + 1));
    db_submit(call->api->db, call_prepare(call, call->route->sql), on_rows, call);
}
