#include "api/svix/errors.h"

#include "base/text.h"

/* The operations' names for what Svix calls otherwise. */
static const char *const field_names[][2] = {
    {"external_id", "uid"},
    {"imported_id", "id"},
    {"event_types", "eventTypes"},
    {"types", "eventTypes"},
    {"rate_limit", "throttleRate"},
    {"type", "eventType"},
    {"data", "payload"},
    {"idempotency_key", "eventId"},
    {"deliver_at", "deliverAt"},
    {"content_type", "transformationsParams.headers.content-type"},
    {"schema", "schemas"},
    {"example", "schemas"},
    {"tenant", "path.app_id"},
    {"cursor", "query.iterator"},
};

/* The first row that matches gives the status and the code. */
static const struct {
    enum error_kind kind;
    const char *own_code; /* NULL matches any */
    unsigned status;
    const char *code;
} translations[] = {
    {ERROR_UNAUTHORIZED, NULL, 401, "authentication_failed"},
    {ERROR_FORBIDDEN, NULL, 403, "insufficient access"},
    {ERROR_CONFLICT, "too_many_secrets", 400, "limit_reached"},
    {ERROR_CONFLICT, "event_type_exists", 409, "event_type_exists"},
    {ERROR_CONFLICT, NULL, 409, "conflict"},
    {ERROR_TOO_LARGE, NULL, 413, "payload_too_large"},
    {ERROR_INVALID, "too_many_endpoints", 400, "limit_reached"},
    {ERROR_MALFORMED, "invalid_json", 422, "value_error.jsondecode"},
    {ERROR_MALFORMED, "unsupported_encoding", 422, "value_error.jsondecode"},
    {ERROR_INVALID, "missing_field", 422, "value_error.missing"},
    {ERROR_INVALID, NULL, 422, "value_error"},
};

static const char *field_of(const struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(field_names); i++) {
        if (strcmp(err->field, field_names[i][0]) == 0)
            return field_names[i][1];
    }
    return err->field;
}

/* The detail without the field's name, which error_in_field() has put before it. */
static const char *cause_of(const struct error *err)
{
    size_t size = strlen(err->field);
    bool named = size > 0 && strncmp(err->detail, err->field, size) == 0 &&
                 strncmp(err->detail + size, ": ", 2) == 0;

    return named ? err->detail + size + 2 : err->detail;
}

static void add_location(struct buf *out, const char *field)
{
    struct span first = {field, strcspn(field, ".")};
    bool is_placed = span_is(first, "query") || span_is(first, "path");

    buf_add_text(out, is_placed ? "[" : "[\"body\"");
    while (*field) {
        size_t size = strcspn(field, ".");

        if (out->data[out->size - 1] != '[')
            buf_add_char(out, ',');
        text_add_json(out, (struct span){field, size});
        field += size + (field[size] != '\0');
    }
    buf_add_char(out, ']');
}

static void add_invalid(struct buf *body, const struct error *err, const char *type)
{
    buf_add_text(body, "{\"detail\":[{\"loc\":");
    add_location(body, field_of(err));
    buf_add_text(body, ",\"msg\":");
    text_add_json(body, span_of(cause_of(err)));
    buf_printf(body, ",\"type\":\"%s\"}]}\n", type);
}

static void add_other(struct buf *body, const struct error *err, const char *code)
{
    buf_printf(body, "{\"code\":\"%s\",\"detail\":\"", code);
    if (cause_of(err) != err->detail) {
        text_add_escaped(body, span_of(field_of(err)));
        buf_add_text(body, ": ");
    }
    text_add_escaped(body, span_of(cause_of(err)));
    buf_add_text(body, "\"}\n");
}

unsigned svix_write_error(struct buf *body, const struct error *err)
{
    unsigned status = err->kind;
    const char *code = err->code;

    for (size_t i = 0; i < COUNT_OF(translations); i++) {
        const char *own_code = translations[i].own_code;

        if (translations[i].kind == err->kind && (!own_code || strcmp(own_code, err->code) == 0)) {
            status = translations[i].status;
            code = translations[i].code;
            break;
        }
    }
    if (status == ERROR_INVALID)
        add_invalid(body, err, code);
    else
        add_other(body, err, code);
    return status;
}

bool svix_place_error(struct error *err, const char *place)
{
    const struct error before = *err;
    struct buf field = {0};

    buf_printf(&field, "%s%s%s", place, before.field[0] ? "." : "", before.field);
    error_set_code(err, before.kind, before.code, "%s", cause_of(&before));
    error_in_field(err, buf_text(&field));
    buf_free(&field);
    return false;
}
