#include "api/svix/json.h"

#include <math.h>
#include <stdint.h>

#include "base/parsed.h"
#include "base/scan.h"
#include "base/text.h"

struct span svix_member(struct span object, const char *name)
{
    if (!object.data || scan_type_of(object) != SCAN_OBJECT)
        return span_of(NULL);

    struct span value = scan_find_member(object, name);

    return span_is(value, "null") ? span_of(NULL) : value;
}

bool svix_member_is(struct span object, const char *name, const char *json)
{
    return span_is(svix_member(object, name), json);
}

json_t *svix_member_value(struct span object, const char *name)
{
    struct span value = svix_member(object, name);

    return value.data ? json_loadb(value.data, value.size, JSON_DECODE_ANY, NULL) : NULL;
}

/* A number inside an object has a character after it that ends it. */
double svix_member_number(struct span object, const char *name)
{
    struct span value = svix_member(object, name);

    return value.data ? strtod(value.data, NULL) : 0;
}

static void add_comma(struct buf *out)
{
    if (out->data[out->size - 1] != '{')
        buf_add_char(out, ',');
}

void svix_add_name(struct buf *out, const char *name)
{
    add_comma(out);
    text_add_json(out, span_of(name));
    buf_add_char(out, ':');
}

void svix_add_value(struct buf *out, const json_t *value, bool as_is)
{
    struct span text = {json_string_value(value), json_string_length(value)};

    if (text.data && as_is)
        buf_add_span(out, text);
    else if (text.data)
        text_add_json(out, text);
    else
        parsed_write(out, value);
}

void svix_add_members(struct buf *out, struct span row, const struct svix_view *view)
{
    for (; view->name; view++) {
        struct span value = svix_member(row, view->source ? view->source : view->name);

        svix_add_name(out, view->name);
        if (view->add)
            view->add(out, value, row);
        else if (value.data)
            buf_add_span(out, value);
        else
            buf_add_text(out, view->fallback ? view->fallback : "null");
    }
}

void svix_add_object(struct buf *out, struct span row, const struct svix_view *view)
{
    buf_add_char(out, '{');
    svix_add_members(out, row, view);
    buf_add_char(out, '}');
}

void svix_add_metadata(struct buf *out, struct span metadata, struct span row UNUSED)
{
    buf_add_char(out, '{');
    for (struct span key, value; metadata.data && scan_member(&metadata, &key, &value);) {
        add_comma(out);
        buf_add_span(out, key);
        buf_add_char(out, ':');
        if (scan_type_of(value) == SCAN_STRING)
            buf_add_span(out, value);
        else
            text_add_json(out, value);
    }
    buf_add_char(out, '}');
}

void svix_add_rate(struct buf *out, struct span rate, struct span row UNUSED)
{
    if (rate.data)
        buf_printf(out, "%.0f", fmin(ceil(strtod(rate.data, NULL)), UINT16_MAX));
    else
        buf_add_text(out, "null");
}
