#include "ops/drills.h"

#include "base/parsed.h"
#include "db/json.h"
#include "ops/call.h"
#include "ops/events.h"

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
static void finish_with_drill(struct op_call *call, const struct db_result *result)
{
    struct db_rows drill;
    struct db_rows replies = db_rows_of(result, result->set_count - 2);
    struct op_result shown = {0};

    if (!op_find_row(&drill, call, result))
        return;
    db_row_to_open_json(&shown.body, &drill);
    buf_add_text(&shown.body, ",\"replies\":[");
    for (size_t i = 0; db_next(&replies); i++) {
        if (i > 0)
            buf_add_char(&shown.body, ',');
        db_row_to_json(&shown.body, &replies);
    }
    buf_add_text(&shown.body, "]}");
    op_finish(call, &shown);
}

bool drills_check(const struct op_call *call, const json_t *fields, struct error *err)
{
    if (parsed_text(fields, "event_id") &&
        (parsed_text(fields, "type") || parsed_text(fields, "data")))
        return error_invalid_field(err, "event_id",
                                   "names a stored event, so leave out type and data");
    return events_check_size(call, fields, err);
}

void drills_give(struct op_call *call)
{
    op_query(call, call->op->sql, finish_with_drill);
}
