#include "ops/previews.h"

#include "base/mem.h"
#include "base/parsed.h"
#include "base/text.h"
#include "fields/endpoint.h"
#include "fields/event.h"
#include "ops/call.h"
#include "ops/events.h"
#include "policy/filter.h"
#include "store/shaper.h"

/* Anyone who may read can send data, and the database has to parse it. */
enum {
    MAX_DATA_SIZE = MIB
};

const struct field preview_fields[] = {
    {"event_id", FIELD_UUID},
    {"type", FIELD_NAME},
    {"data", FIELD_JSON, .max = MAX_DATA_SIZE, .null_is_value = true},
    {"channels", FIELD_NAME, .max_items = EVENT_MAX_CHANNELS, .may_be_empty = true},
    {"timestamp", FIELD_TIME},
    {"reference", FIELD_KEY},
    {"idempotency_key", FIELD_KEY},
    {"content_type", FIELD_NAME, .check = event_check_content_type},

    {"event_types", AS_EVENT_TYPES},
    {"endpoint_channels", FIELD_NAME, .max_items = EVENT_MAX_CHANNELS},
    {"filter", FIELD_JSON, .max = FILTER_MAX_SIZE, .check = filter_check},
    {"format", FIELD_CHOICE, .choices = shape_format_names},
    {"template", FIELD_JSON, .max = TEMPLATE_MAX_SIZE},
    {0},
};

const struct field preview_of_new_fields[] = {
    {"tenant", FIELD_NAME, .required = true},
    {.more = preview_fields},
};

/* The fields that make up an event, in place of a stored one. */
static const char *const made_up[] = {"type",      "data",         "channels",       "timestamp",
                                      "reference", "content_type", "idempotency_key"};

/* An answer that waits for its body. */
struct preview {
    struct op_call *call;
    struct op_result result;
    struct shape *shape;
    char *tenant;
    struct buf body;
};

bool previews_check(const struct op_call *call, const json_t *fields, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(made_up); i++) {
        if (parsed_member(fields, "event_id") && parsed_member(fields, made_up[i]))
            return error_invalid_field(err, made_up[i], "cannot be given with event_id");
    }
    if (parsed_member(fields, "content_type") && !parsed_member(fields, "data")) {
        error_set_code(err, ERROR_INVALID, "missing_field", "is required with content_type");
        return error_in_field(err, "data");
    }
    return events_check_size(call, fields, err) && events_check_contents(fields, err);
}

/* The answer so far ends with the body, or with its name if the shaper has added none. */
static void end_answer(struct preview *preview, enum shaping_end end, const struct payload *payload)
{
    const struct shape_event event = shaper_event_of(payload, preview->tenant);
    struct buf *json = &preview->result.body;
    struct error err;

    if (end == SHAPING_DONE) {
        buf_add_text(json, ",\"body_error\":null");
    } else {
        shape_refuse_size(&err);
        buf_add_text(json, "null,\"body_error\":");
        text_add_json(json, span_of(err.detail));
    }
    buf_add_text(json, ",\"content_type\":");
    text_add_json(json, span_of(shape_content_type(preview->shape, &event)));
    buf_add_char(json, '}');
}

static void on_shaped(enum shaping_end end, const struct payload *payload, void *arg)
{
    struct preview *preview = arg;

    if (end == SHAPING_DROPPED) {
        op_fail_as_overloaded(preview->call);
        buf_free(&preview->result.body);
    } else {
        end_answer(preview, end, payload);
        op_finish(preview->call, &preview->result);
    }
    shape_free(preview->shape);
    buf_free(&preview->body);
    free(preview->tenant);
    free(preview);
}

/* As when an endpoint is changed, its stored template goes if the new format takes none. */
static struct shape *shape_of(const struct op_call *call, struct db_rows *row, struct error *err)
{
    const char *format = json_object_get(call->values, "format") ? op_text(call, "format")
                                                                 : db_named_text(row, "format");
    const char *template = NULL;

    format = format ? format : "envelope";
    if (json_object_get(call->values, "template"))
        template = op_text(call, "template");
    else if (shape_takes_template(format))
        template = db_named_text(row, "template");
    return shape_new(format, span_of(template), err);
}

static void on_judged(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;
    struct error err;

    if (!op_find_row(&row, call, result))
        return;

    const struct payload payload = payload_read(&row);
    const char *reasons = db_named_text(&row, "reasons");
    struct shape *shape = shape_of(call, &row, &err);
    if (!shape) {
        op_fail(call, &err);
        return;
    }

    struct preview *preview = NEW(struct preview);
    *preview =
        (struct preview){call, .shape = shape, .tenant = mem_strdup(db_named_text(&row, "tenant"))};
    buf_printf(&preview->result.body, "{\"matches\":%s,\"reasons\":%s,\"body\":",
               strcmp(reasons, "[]") == 0 ? "true" : "false", reasons);
    shaper_submit(call->services->shaper,
                  &(struct shaping){shape, preview->tenant, &preview->body, on_shaped, preview,
                                    .json = &preview->result.body},
                  &payload);
}

/* A null is copied too: it asks how things would be with that field cleared. */
static void copy_field(json_t *columns, const char *column, const struct op_call *call,
                       const char *field)
{
    json_t *value = json_object_get(call->values, field);

    if (value)
        json_object_set(columns, column, value);
}

void previews_give(struct op_call *call)
{
    json_t *event = mem_check(json_object());
    json_t *unsaved = mem_check(json_object());

    for (size_t i = 0; i < COUNT_OF(made_up); i++)
        copy_field(event, made_up[i], call, made_up[i]);
    copy_field(event, "event_id", call, "event_id");
    copy_field(event, "occurred_at", call, "timestamp");
    json_object_del(event, "data"); /* it is a parameter of its own, so that it is not escaped */
    copy_field(unsaved, "event_types", call, "event_types");
    copy_field(unsaved, "channels", call, "endpoint_channels");
    copy_field(unsaved, "filter", call, "filter");
    json_object_set_new(call->values, "event", event);
    json_object_set_new(call->values, "unsaved", unsaved);
    op_query(call, call->op->sql, on_judged);
}
