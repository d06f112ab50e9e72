#include "base/text.h"

#include <ctype.h>

#define REPLACEMENT "\xef\xbf\xbd"

size_t text_character_size(struct span text)
{
    const unsigned char *byte = (const unsigned char *)text.data;

    if (text.size == 0)
        return 0;
    if (byte[0] < 0x80)
        return 1;
    if (byte[0] < 0xc2 || byte[0] > 0xf4)
        return 0;

    size_t size = 2 + (byte[0] >= 0xe0) + (byte[0] >= 0xf0);
    if (text.size < size)
        return 0;
    for (size_t i = 1; i < size; i++) {
        if ((byte[i] & 0xc0) != 0x80)
            return 0;
    }

    bool overlong = (byte[0] == 0xe0 && byte[1] < 0xa0) || (byte[0] == 0xf0 && byte[1] < 0x90);
    bool surrogate = byte[0] == 0xed && byte[1] > 0x9f;
    bool beyond_unicode = byte[0] == 0xf4 && byte[1] > 0x8f;
    return overlong || surrogate || beyond_unicode ? 0 : size;
}

bool text_is_utf8(struct span text)
{
    for (size_t size; (size = text_character_size(text)) > 0;)
        text = span_after(text, size);
    return text.size == 0;
}

bool text_is_printable(struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    }
    return true;
}

struct span text_skip_mark(struct span text)
{
    return span_starts_with(text, BYTE_ORDER_MARK) ? span_after(text, strlen(BYTE_ORDER_MARK))
                                                   : text;
}

static bool is_control(char c)
{
    return (unsigned char)c < 0x20 || c == 0x7f;
}

bool text_has_control(struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (is_control(text.data[i]))
            return true;
    }
    return false;
}

void text_add_clean(struct buf *out, struct span bytes)
{
    while (bytes.size > 0) {
        size_t size = bytes.data[0] ? text_character_size(bytes) : 0;

        buf_add_span(out, size ? (struct span){bytes.data, size} : span_of(REPLACEMENT));
        bytes = span_after(bytes, MAX(size, 1));
    }
}

/* How many bytes at the start can stand in a JSON string as they are. */
static size_t plain_prefix(struct span bytes)
{
    size_t at = 0;

    while (at < bytes.size) {
        char c = bytes.data[at];
        size_t size = text_character_size(span_after(bytes, at));

        if (size == 0 || c == '"' || c == '\\' || is_control(c))
            break;
        at += size;
    }
    return at;
}

static void add_escape(struct buf *out, char c)
{
    if (c == '"' || c == '\\')
        buf_add(out, (char[]){'\\', c}, 2);
    else if (c == '\n')
        buf_add_text(out, "\\n");
    else if (is_control(c))
        buf_printf(out, "\\u%04x", (unsigned)c);
    else
        buf_add_text(out, REPLACEMENT);
}

void text_add_escaped(struct buf *out, struct span bytes)
{
    while (bytes.size > 0) {
        size_t plain = plain_prefix(bytes);

        if (plain > 0)
            buf_add(out, bytes.data, plain);
        else
            add_escape(out, bytes.data[0]);
        bytes = span_after(bytes, MAX(plain, 1));
    }
}

void text_add_json(struct buf *out, struct span bytes)
{
    buf_add_char(out, '"');
    text_add_escaped(out, bytes);
    buf_add_char(out, '"');
}

unsigned text_distance(struct span a, struct span b)
{
    enum {
        LONGEST = 64
    };
    unsigned row[LONGEST + 1];

    a.size = MIN(a.size, LONGEST);
    b.size = MIN(b.size, LONGEST);
    for (unsigned j = 0; j <= LONGEST; j++)
        row[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        unsigned diagonal = row[0]++;

        for (size_t j = 0; j < b.size; j++) {
            bool differ = tolower((unsigned char)a.data[i]) != tolower((unsigned char)b.data[j]);
            unsigned replace = diagonal + differ;

            diagonal = row[j + 1];
            row[j + 1] = MIN(replace, MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[b.size];
}

int text_index_of(const char *const *names, const char *name)
{
    for (int index = 0; names[index]; index++) {
        if (strcmp(names[index], name) == 0)
            return index;
    }
    return -1;
}

void text_add_html(struct buf *out, struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (strchr("&<>\"'", text.data[i]))
            buf_printf(out, "&#%d;", text.data[i]);
        else
            buf_add_char(out, text.data[i]);
    }
}
