#include "policy/header_object.h"

#include <ctype.h>

#include "base/mem.h"
#include "base/parsed.h"
#include "base/text.h"
#include "policy/headers.h"

json_t *header_object_of(struct span lines)
{
    json_t *headers = mem_check(json_object());
    struct buf key = {0};
    struct buf text = {0};

    for (struct span name, value; header_take(&lines, &name, &value);) {
        buf_truncate(&key, 0);
        buf_truncate(&text, 0);
        text_add_clean(&key, name);
        for (size_t i = 0; i < key.size; i++)
            key.data[i] = (char)tolower((unsigned char)key.data[i]);

        const char *earlier = parsed_text(headers, buf_text(&key));
        if (earlier)
            buf_printf(&text, "%s, ", earlier);
        text_add_clean(&text, value);
        json_object_set_new(headers, buf_text(&key), json_string(buf_text(&text)));
    }
    buf_free(&key);
    buf_free(&text);
    return headers;
}
