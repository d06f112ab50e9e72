/* A fingerprint is what jansson makes it, survives respelling, and notices a change. The input is a
 * JSON Pointer, a bar and a document. */
#include "base/pointer.h"
#include "base/scan.h"
#include "fingerprint_oracle.h"
#include "fuzz.h"
#include "policy/fingerprint.h"

static void respell(struct buf *out, struct span value);

static void respell_string(struct buf *out, struct span string)
{
    struct buf characters = {0};

    if (!scan_unescape(&characters, string)) {
        buf_add_span(out, string);
    } else {
        buf_add_char(out, '"');
        for (size_t i = 0; i < characters.size; i++) {
            unsigned char c = (unsigned char)characters.data[i];

            buf_printf(out, c < 0x80 ? "\\u%04X" : "%c", c);
        }
        buf_add_char(out, '"');
    }
    buf_free(&characters);
}

static bool has_odd_size(struct span key)
{
    struct buf characters = {0};

    scan_unescape(&characters, key);

    bool odd = characters.size % 2 == 1;
    buf_free(&characters);
    return odd;
}

/* Keys of even size go first, which reorders members but never two with the same key. */
static void respell_members(struct buf *out, struct span object)
{
    const char *separator = "";
    struct span key;
    struct span value;

    for (int odd = 0; odd <= 1; odd++) {
        for (struct span rest = object; scan_member(&rest, &key, &value);) {
            if (has_odd_size(key) != odd)
                continue;
            buf_add_text(out, separator);
            respell_string(out, key);
            buf_add_text(out, " :\t");
            respell(out, value);
            separator = " ,\n";
        }
    }
}

static void respell(struct buf *out, struct span value)
{
    struct span item;

    if (scan_type_of(value) == SCAN_OBJECT) {
        buf_add_text(out, "{ ");
        respell_members(out, value);
        buf_add_text(out, " }");
    } else if (scan_type_of(value) == SCAN_ARRAY) {
        buf_add_text(out, "[ ");
        for (size_t i = 0; scan_element(&value, &item); i++) {
            buf_add_text(out, i > 0 ? " , " : "");
            respell(out, item);
        }
        buf_add_text(out, " ]");
    } else if (scan_type_of(value) == SCAN_STRING) {
        respell_string(out, value);
    } else {
        buf_add_span(out, value);
    }
}

static bool match(struct span a, struct span b, const json_t *key_fields)
{
    return strcmp(fingerprint_of(span_of("t"), a, key_fields).text,
                  fingerprint_of(span_of("t"), b, key_fields).text) == 0;
}

static void fuzz(struct span input)
{
    const char *bar = memchr(input.data, '|', input.size);
    struct span pointer = {input.data, bar ? (size_t)(bar - input.data) : 0};
    struct buf other = {0};
    struct span data;
    struct error err;

    if (!bar || !pointer_check(pointer, &err) ||
        !scan_document(&data, span_after(input, pointer.size + 1), 0, &err))
        return;

    json_t *key_fields = json_pack("[o]", json_stringn_nocheck(pointer.data, pointer.size));
    assert(fingerprint_oracle_agrees(data, NULL) && fingerprint_oracle_agrees(data, key_fields));
    respell(&other, data);
    assert(match(data, buf_span(&other), NULL));
    assert(match(data, buf_span(&other), key_fields));

    /* Wherever a 7 stands, a 9 is valid too and means something else. */
    char *digit = strchr(other.data, '7');
    if (digit) {
        *digit = '9';
        assert(!match(data, buf_span(&other), NULL));
    }
    json_decref(key_fields);
    buf_free(&other);
}
