#include "api/drills.h"

#include "api/call.h"
#include "api/events.h"
#include "db/json.h"

const struct field drill_fields[] = {
    {"event_id", FIELD_UUID},
    {"type", FIELD_NAME},
    {"data", FIELD_JSON, .null_is_value = true},
    {"copies", FIELD_INTEGER, .min = 1, .max = 100},
    {"concurrent", FIELD_BOOLEAN},
    {"force", FIELD_BOOLEAN},
    {0},
};

/* The replies come as rows, since their bodies are bytes that SQL cannot put into JSON. */
static void reply_drill(struct call *call, const struct db_result *result)
{
    struct db_rows drill;
    struct db_rows replies = db_rows_of(result, result->set_count - 2);
    struct buf json = {0};

    if (!call_find_row(&drill, call, result))
        return;
    db_row_to_open_json(&json, &drill);
    buf_add_text(&json, ",\"replies\":[");
    for (size_t i = 0; db_next(&replies); i++) {
        if (i > 0)
            buf_add_char(&json, ',');
        db_row_to_json(&json, &replies);
    }
    buf_add_text(&json, "]}");
    call_reply(call, 0, &json);
}

static bool check_event(const struct call *call, struct error *err)
{
    if (call_text(call, "event_id") && (call_text(call, "type") || call_text(call, "data"))) {
        error_set(err, ERROR_INVALID, "names a stored event, so leave out type and data");
        return error_in_field(err, "event_id");
    }
    return events_check_size(call, call->args, err);
}

void drills_create(struct call *call)
{
    struct error err;

    if (check_event(call, &err))
        drills_get(call);
    else
        call_fail(call, &err);
}

void drills_get(struct call *call)
{
    call_run(call, call->route->sql, reply_drill);
}
