#include "db/json.h"

#include <inttypes.h>

#include "base/quantity.h"
#include "base/text.h"
#include "base/timestamp.h"

enum {
    WORD = 4,
    ARRAY_HEADER = 5 * WORD
};

static void add_scalar(struct buf *out, enum db_type type, struct span value)
{
    struct uuid uuid;

    switch (type) {
    case DB_BOOL:
        buf_add_text(out, value.data[0] ? "true" : "false");
        break;
    case DB_INT32:
    case DB_INT64:
        buf_printf(out, "%" PRId64, db_decode_int(value));
        break;
    case DB_REAL:
        buf_printf(out, "%.15g", db_decode_real(value));
        break;
    case DB_TIME:
        buf_printf(out, "\"%s\"", timestamp_format(db_decode_int(value) + DB_EPOCH).text);
        break;
    case DB_DURATION:
        buf_printf(out, "\"%s\"", duration_format(db_decode_duration(value)).text);
        break;
    case DB_UUID:
        memcpy(uuid.bytes, value.data, sizeof uuid.bytes);
        buf_printf(out, "\"%s\"", uuid_format(&uuid).text);
        break;
    case DB_JSON:
        buf_add_span(out, value);
        break;
    case DB_JSONB:
        buf_add_span(out, span_after(value, 1)); /* past the version byte */
        break;
    default:
        text_add_json(out, value);
        break;
    }
}

static void add_array(struct buf *out, enum db_type type, struct span array)
{
    /* An empty array's header is shorter, and nothing follows it. */
    struct span rest = span_after(array, MIN(array.size, ARRAY_HEADER));

    buf_add_char(out, '[');
    while (rest.size > 0) {
        int64_t size = db_decode_int((struct span){rest.data, WORD});

        if (size < 0)
            buf_add_text(out, "null");
        else
            add_scalar(out, type, (struct span){rest.data + WORD, (size_t)size});
        rest = span_after(rest, WORD + (size_t)MAX(size, 0));
        if (rest.size > 0)
            buf_add_char(out, ',');
    }
    buf_add_char(out, ']');
}

static void add_value(struct buf *out, enum db_type type, struct span value)
{
    if (!value.data)
        buf_add_text(out, "null");
    else if (type == DB_TEXT_ARRAY)
        add_array(out, DB_TEXT, value);
    else if (type == DB_DURATION_ARRAY)
        add_array(out, DB_DURATION, value);
    else
        add_scalar(out, type, value);
}

static void add_key(struct buf *out, struct span name)
{
    if (out->data[out->size - 1] != '{')
        buf_add_char(out, ',');
    text_add_json(out, name);
    buf_add_char(out, ':');
}

/* Closes the nested object that is open, and opens the next; an empty name is none. */
static void change_group(struct buf *out, struct span *open, struct span next)
{
    if (span_equal(*open, next))
        return;
    if (open->size > 0)
        buf_add_char(out, '}');
    if (next.size > 0) {
        add_key(out, next);
        buf_add_char(out, '{');
    }
    *open = next;
}

void db_row_to_open_json(struct buf *out, const struct db_rows *rows)
{
    struct db_rows row = {rows->set, rows->row, 0};
    struct span group = {0};

    buf_add_char(out, '{');
    for (int column = 0; column < PQnfields(row.set); column++) {
        const char *name = PQfname(row.set, column);
        const char *dot = strchr(name, '.');
        struct span value = db_read_bytes(&row);

        if (name[0] == '_')
            continue;
        change_group(out, &group, (struct span){name, dot ? (size_t)(dot - name) : 0});
        add_key(out, span_of(dot ? dot + 1 : name));
        add_value(out, (enum db_type)PQftype(row.set, column), value);
    }
    change_group(out, &group, span_of(""));
}

void db_row_to_json(struct buf *out, const struct db_rows *rows)
{
    db_row_to_open_json(out, rows);
    buf_add_char(out, '}');
}
