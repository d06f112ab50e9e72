/* Reading JSON that scan.c has validated: nothing here checks it again. */
#include "base/scan.h"

#include <openssl/crypto.h>
#include <stdint.h>

enum {
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATES_END = 0xe000,
    UNICODE_ESCAPE_SIZE = 6
};

enum scan_type scan_type_of(struct span value)
{
    switch (value.data[0]) {
    case '{':
        return SCAN_OBJECT;
    case '[':
        return SCAN_ARRAY;
    case '"':
        return SCAN_STRING;
    case 't':
    case 'f':
        return SCAN_BOOLEAN;
    case 'n':
        return SCAN_NULL;
    default:
        return SCAN_NUMBER;
    }
}

const char *scan_type_name(enum scan_type type)
{
    static const char *const names[] = {
        [SCAN_NULL] = "null",       [SCAN_BOOLEAN] = "a boolean", [SCAN_NUMBER] = "a number",
        [SCAN_STRING] = "a string", [SCAN_ARRAY] = "an array",    [SCAN_OBJECT] = "an object",
    };

    return names[type];
}

static bool is_escaped(const char *quote)
{
    const char *first = quote;

    while (first[-1] == '\\')
        first--;
    return (quote - first) % 2 == 1;
}

static const char *past_string(const char *quote, const char *end)
{
    do
        quote = memchr(quote + 1, '"', (size_t)(end - quote - 1));
    while (is_escaped(quote));
    return quote + 1;
}

static int depth_change(char c)
{
    return (c == '{' || c == '[') - (c == '}' || c == ']');
}

static bool is_punctuation(char c)
{
    return c == ',' || c == ':' || depth_change(c) != 0;
}

static struct span take_between(struct span *rest, const char *start, const char *stop)
{
    *rest = span_after(*rest, (size_t)(stop - rest->data));
    return (struct span){start, (size_t)(stop - start)};
}

struct span scan_token(struct span *rest)
{
    const char *end = rest->data + rest->size;
    const char *start = rest->data;

    while (start < end && span_is_space(*start))
        start++;
    if (start < end && *start == '"')
        return take_between(rest, start, past_string(start, end));
    if (start < end && is_punctuation(*start))
        return take_between(rest, start, start + 1);

    const char *stop = start;
    while (stop < end && !is_punctuation(*stop) && !span_is_space(*stop))
        stop++;
    return take_between(rest, start, stop);
}

struct span scan_value(struct span *rest)
{
    struct span first = scan_token(rest);
    const char *end = rest->data + rest->size;
    const char *at = rest->data;

    for (int depth = depth_change(first.data[0]); depth > 0;) {
        if (*at == '"')
            at = past_string(at, end);
        else
            depth += depth_change(*at++);
    }
    return take_between(rest, first.data, at);
}

/* `rest` stands before an opening bracket, a comma or the closing bracket; at the end it stays. */
bool scan_element(struct span *rest, struct span *value)
{
    struct span ahead = *rest;

    if (depth_change(scan_token(&ahead).data[0]) < 0)
        return false;

    struct span item = scan_value(&ahead);
    if (depth_change(item.data[0]) < 0)
        return false;
    *rest = ahead;
    *value = item;
    return true;
}

bool scan_member(struct span *rest, struct span *key, struct span *value)
{
    /* The colon stands before a value as a comma stands before a key. */
    return scan_element(rest, key) && scan_element(rest, value);
}

struct span scan_find_member(struct span object, const char *name)
{
    const struct span wanted = {name, strlen(name)};

    for (struct span key, value; scan_member(&object, &key, &value);) {
        if (span_equal((struct span){key.data + 1, key.size - 2}, wanted))
            return value;
    }
    return span_of(NULL);
}

static uint32_t code_unit(const char *escape)
{
    uint32_t unit = 0;

    for (int i = 2; i < UNICODE_ESCAPE_SIZE; i++)
        unit = unit << 4 | (uint32_t)OPENSSL_hexchar2int((unsigned char)escape[i]);
    return unit;
}

/* Takes one \uXXXX, or two that make a surrogate pair. */
static uint32_t take_code_point(struct span *rest)
{
    uint32_t high = code_unit(rest->data);

    *rest = span_after(*rest, UNICODE_ESCAPE_SIZE);
    if (high < HIGH_SURROGATES || high >= LOW_SURROGATES || !span_starts_with(*rest, "\\u"))
        return high;

    uint32_t low = code_unit(rest->data);
    if (low < LOW_SURROGATES || low >= SURROGATES_END)
        return high;
    *rest = span_after(*rest, UNICODE_ESCAPE_SIZE);
    return 0x10000 + ((high - HIGH_SURROGATES) << 10 | (low - LOW_SURROGATES));
}

static void add_utf8(struct buf *out, uint32_t point)
{
    static const uint8_t lead_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t followers = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    uint8_t bytes[4];

    for (size_t i = followers; i > 0; i--, point >>= 6)
        bytes[i] = 0x80 | (point & 0x3f);
    bytes[0] = (uint8_t)(lead_bits[followers] | point);
    buf_add(out, bytes, followers + 1);
}

/* False for a lone surrogate. */
static bool take_escape(struct buf *out, struct span *rest)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";

    if (rest->data[1] != 'u') {
        buf_add_char(out, meanings[strchr(letters, rest->data[1]) - letters]);
        *rest = span_after(*rest, 2);
        return true;
    }

    uint32_t point = take_code_point(rest);
    add_utf8(out, point);
    return point < HIGH_SURROGATES || point >= SURROGATES_END;
}

bool scan_unescape(struct buf *out, struct span string)
{
    struct span rest = {string.data + 1, string.size - 2};
    bool well_formed = true;

    for (const char *escape; (escape = memchr(rest.data, '\\', rest.size));) {
        buf_add_span(out, take_between(&rest, rest.data, escape));
        well_formed &= take_escape(out, &rest);
    }
    buf_add_span(out, rest);
    return well_formed;
}
