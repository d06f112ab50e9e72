#include "base/parsed.h"

json_t *parsed_member(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);

    return json_is_null(value) ? NULL : value;
}

const char *parsed_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static int append(const char *bytes, size_t size, void *out)
{
    buf_add(out, bytes, size);
    return 0;
}

void parsed_write(struct buf *out, const json_t *value)
{
    json_dump_callback(value, append, out, JSON_COMPACT | JSON_ENCODE_ANY);
}
