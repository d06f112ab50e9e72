/* An id or a cursor is accepted only as it was written, but for the letter case of hex digits. */
#include <strings.h>

#include "api/cursor.h"
#include "base/id.h"
#include "fuzz.h"

static bool spells(struct span input, struct id_text id)
{
    return input.size == strlen(id.text) && strncasecmp(input.data, id.text, input.size) == 0;
}

static void check_ids(struct span input)
{
    struct delivery_id id;
    struct delivery_id again;

    assert(!uuid_parse(&id.event, input) || spells(input, uuid_format(&id.event)));
    assert(!id_parse(&id.endpoint, "ep", input) || spells(input, id_format("ep", id.endpoint)));
    assert(!delivery_id_parse(&id, input) || spells(input, delivery_id_format(&id)));
    if (input.size >= sizeof id) {
        memcpy(&id, input.data, sizeof id);
        assert(delivery_id_parse(&again, span_of(delivery_id_format(&id).text)));
        assert(uuid_compare(&id.event, &again.event) == 0 && id.endpoint == again.endpoint);
    }
}

static void check_as_cursor(struct span input)
{
    struct buf position = {0};
    struct buf cursor = {0};

    if (cursor_read(&position, "/a", input)) {
        cursor_add(&cursor, "/a", buf_span(&position));
        assert(span_equal(buf_span(&cursor), input));
    }
    buf_free(&position);
    buf_free(&cursor);
}

static void check_as_position(struct span input)
{
    struct buf position = {0};
    struct buf cursor = {0};

    cursor_add(&cursor, "/a", input);
    assert(!cursor_read(&position, "/b", buf_span(&cursor)));
    assert(!cursor_read(&position, "/a", (struct span){cursor.data, cursor.size - 1}));
    assert(cursor_read(&position, "/a", buf_span(&cursor)));
    assert(span_equal(buf_span(&position), input));
    buf_free(&position);
    buf_free(&cursor);
}

static void fuzz(struct span input)
{
    check_ids(input);
    check_as_cursor(input);
    if (input.size > 0 && !memchr(input.data, '\0', input.size))
        check_as_position(input);
}
