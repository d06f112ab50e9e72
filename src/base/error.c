#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/buf.h"

static const char *usual_code(enum error_kind kind)
{
    switch (kind) {
    case ERROR_MALFORMED:
        return "invalid_json";
    case ERROR_UNAUTHORIZED:
        return "unauthorized";
    case ERROR_FORBIDDEN:
        return "forbidden";
    case ERROR_NOT_FOUND:
        return "not_found";
    case ERROR_METHOD:
        return "method_not_allowed";
    case ERROR_CONFLICT:
        return "wrong_state";
    case ERROR_TOO_LARGE:
        return "too_large";
    case ERROR_INVALID:
        return "invalid_value";
    case ERROR_RATE_LIMITED:
        return "rate_limited";
    case ERROR_UNAVAILABLE:
        return "unavailable";
    case ERROR_INTERNAL:
        break;
    }
    return "internal";
}

PRINTF_LIKE(4, 0)
static void start(struct error *err, enum error_kind kind, const char *code, const char *format,
                  va_list arguments)
{
    /* Built aside, since the arguments may point into `err`. */
    struct error fresh = {.kind = kind, .index = -1};

    snprintf(fresh.code, sizeof fresh.code, "%s", code);
    vsnprintf(fresh.detail, sizeof fresh.detail, format, arguments);
    *err = fresh;
}

bool error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    start(err, kind, usual_code(kind), format, arguments);
    va_end(arguments);
    return false;
}

bool error_set_code(struct error *err, enum error_kind kind, const char *code, const char *format,
                    ...)
{
    va_list arguments;

    va_start(arguments, format);
    start(err, kind, code, format, arguments);
    va_end(arguments);
    return false;
}

bool error_wrap(struct error *err, const char *format, ...)
{
    struct buf text = {0};
    va_list arguments;

    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    buf_printf(&text, ": %s", err->detail);
    snprintf(err->detail, sizeof err->detail, "%s", buf_text(&text));
    buf_free(&text);
    return false;
}

bool error_in_field(struct error *err, const char *field)
{
    snprintf(err->field, sizeof err->field, "%s", field);
    return error_wrap(err, "%s", err->field);
}

bool error_invalid_field(struct error *err, const char *field, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    start(err, ERROR_INVALID, usual_code(ERROR_INVALID), format, arguments);
    va_end(arguments);
    return error_in_field(err, field);
}

bool error_missing_field(struct error *err, const char *field)
{
    error_set_code(err, ERROR_INVALID, "missing_field", "is required");
    return error_in_field(err, field);
}
