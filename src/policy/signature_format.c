#include "policy/signature_format.h"

#include <strings.h>

#include "base/encoding.h"
#include "policy/headers.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

/* The size of the "{name}" that starts `text`, or 0: other braces are plain text. */
static size_t placeholder_size(const char *text)
{
    size_t name_size = text[0] == '{' ? strspn(text + 1, NAME_CHARACTERS) : 0;

    return name_size > 0 && text[1 + name_size] == '}' ? name_size + 2 : 0;
}

struct span signature_template_next(const char **template, const struct signature_values *values)
{
    size_t size = placeholder_size(*template);
    struct span piece = {*template, size ? size : 1 + strcspn(*template + 1, "{")};

    *template += piece.size;
    if (size == 0)
        return piece;
    if (span_is(piece, "{id}"))
        return values->id;
    if (span_is(piece, "{timestamp}"))
        return values->timestamp;
    if (span_is(piece, "{body}"))
        return values->body;
    return span_is(piece, "{signature}") ? values->signature : (struct span){0};
}

/* `own` is the placeholder that this template may use besides {id} and {timestamp}. */
static bool check_template(const char *template, const char *own, struct error *err)
{
    const char *first_use = strstr(template, own);

    if (strlen(template) > SIGNATURE_MAX_TEMPLATE_SIZE)
        return error_set(err, ERROR_INVALID, "may be %d bytes long at most",
                         SIGNATURE_MAX_TEMPLATE_SIZE);
    if (first_use && strstr(first_use + 1, own))
        return error_set(err, ERROR_INVALID, "may use %s only once", own);
    for (const char *at = template; *at; at++) {
        struct span name = {at, placeholder_size(at)};

        if (name.size > 0 && !span_is(name, "{id}") && !span_is(name, "{timestamp}") &&
            !span_is(name, own))
            return error_set(err, ERROR_INVALID,
                             "cannot use %.*s; its placeholders are {id}, {timestamp} and %s",
                             (int)name.size, name.data, own);
    }
    return true;
}

static bool read_header(struct signature_format *format, const char *text, struct error *err)
{
    static const char *const always_sent[] = {"content-type", "user-agent", "idempotency-key"};

    for (size_t i = 0; i < COUNT_OF(always_sent); i++) {
        if (strcasecmp(text, always_sent[i]) == 0)
            return error_set(err, ERROR_INVALID, "\"%s\" is already sent with each request", text);
    }
    format->header = text;
    return header_check_name(text, err);
}

static bool read_hash(struct signature_format *format, const char *text, struct error *err)
{
    static const char *const hashes[] = {"sha1", "sha256", "sha512"};

    for (size_t i = 0; i < COUNT_OF(hashes); i++) {
        if (strcasecmp(text, hashes[i]) == 0) {
            format->hash = hashes[i];
            return true;
        }
    }
    return error_set(err, ERROR_INVALID, "must be sha1, sha256 or sha512");
}

static bool read_encoding(struct signature_format *format, const char *text, struct error *err)
{
    if (strcasecmp(text, "hex") == 0)
        format->encode = hex_encode;
    else if (strcasecmp(text, "base64") == 0)
        format->encode = base64_encode;
    else
        return error_set(err, ERROR_INVALID, "must be hex or base64");
    return true;
}

static bool read_signed_text(struct signature_format *format, const char *text, struct error *err)
{
    format->signed_text = text;
    if (!check_template(text, "{body}", err))
        return false;
    return strstr(text, "{body}") || strstr(text, "{id}") || strstr(text, "{timestamp}") ||
           error_set(err, ERROR_INVALID, "must use {body}, {id} or {timestamp}");
}

static bool read_value(struct signature_format *format, const char *text, struct error *err)
{
    format->value = text;
    if (!check_template(text, "{signature}", err) || !header_check_value(span_of(text), err))
        return false;
    return strstr(text, "{signature}") || error_set(err, ERROR_INVALID, "must use {signature}");
}

static bool read_member(struct signature_format *format, const char *key, const json_t *value,
                        struct error *err)
{
    static const struct {
        const char *key;
        bool (*read)(struct signature_format *, const char *, struct error *);
    } members[] = {
        {"header", read_header},           {"hash", read_hash},   {"encoding", read_encoding},
        {"signed_text", read_signed_text}, {"value", read_value},
    };
    const char *text = json_string_value(value);

    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (strcmp(key, members[i].key) != 0)
            continue;
        if (json_is_null(value))
            return true;
        if (!text || strlen(text) != json_string_length(value))
            return error_set(err, ERROR_INVALID, "%s: must be a string, without \\u0000", key);
        return members[i].read(format, text, err) || error_wrap(err, "%s", key);
    }
    return error_set(err, ERROR_INVALID,
                     "unknown key \"%.64s\"; the keys are header, hash, encoding, signed_text and "
                     "value",
                     key);
}

bool signature_format_read(struct signature_format *format, const json_t *json, struct error *err)
{
    const char *key;
    json_t *value;

    *format = (struct signature_format){.header = "X-Webhook-Signature",
                                        .hash = "sha256",
                                        .encode = hex_encode,
                                        .signed_text = "{body}",
                                        .value = "{signature}"};
    if (json && !json_is_null(json) && !json_is_object(json))
        return error_set(err, ERROR_INVALID,
                         "must be an object, such as {\"header\": \"X-Signature\"}");
    json_object_foreach ((json_t *)json, key, value) {
        if (!read_member(format, key, value, err))
            return false;
    }
    return true;
}
