/* A fingerprint is the SHA-256 of canonical JSON, and receivers may store it, so this is fixed:
 *
 *     ["TYPE",DATA]                                     without key fields
 *     ["TYPE",["POINTER",MATCH,...],["POINTER",...]]    with them, sorted by pointer
 *
 * There is no white space. Members are sorted by the UTF-8 bytes of their keys, and repeated keys
 * keep their order. Numbers stay as written. Strings escape only what JSON requires, in the
 * shortest way, with lower-case hex. */
#include "policy/fingerprint.h"

#include <assert.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/mem.h"
#include "base/pointer.h"
#include "base/scan.h"

enum {
    HASH_CHUNK = 16 * KIB,
    MEMBER_SPACING = sizeof "{\"\":" - 1 /* no two members' values start closer than this */
};

/* Offsets keep it small, as an object may have millions. */
struct member {
    uint32_t key_at, key_size; /* in `keys` */
    uint32_t value_at;         /* in `data` */
};

struct writer {
    struct span data;
    /* The size of each member's value, by where it starts. Sorting an object means stepping over
     * its values; were they reread for that, the time would grow with the depth. */
    uint32_t *value_sizes;
    struct buf members, keys; /* stacks, for the objects being written */
    struct buf unescaped;
    struct buf text; /* not yet hashed */
    EVP_MD_CTX *hash;
};

static char peek(struct span rest)
{
    while (span_is_space(rest.data[0]))
        rest = span_after(rest, 1);
    return rest.data[0];
}

/* Takes the comma or the closing bracket, if one is next. False after the bracket. */
static bool has_next_item(struct span *rest)
{
    char next = peek(*rest);
    bool closes = next == ']' || next == '}';

    if (closes || next == ',')
        scan_token(rest);
    return !closes;
}

/* Takes the colon too. */
static struct span take_key(struct span *rest)
{
    struct span key = scan_token(rest);

    scan_token(rest);
    return key;
}

static uint32_t *value_size(const struct writer *writer, struct span value)
{
    return &writer->value_sizes[(value.data - writer->data.data) / MEMBER_SPACING];
}

static void measure_value(struct writer *writer, struct span *rest)
{
    char first = scan_token(rest).data[0];

    while (first == '[' && has_next_item(rest))
        measure_value(writer, rest);
    while (first == '{' && has_next_item(rest)) {
        take_key(rest);

        struct span start = *rest;
        measure_value(writer, rest);
        *value_size(writer, start) = (uint32_t)(start.size - rest->size);
    }
}

static void skip_member_value(const struct writer *writer, struct span *rest)
{
    *rest = span_after(*rest, *value_size(writer, *rest));
}

static void flush(struct writer *writer)
{
    crypto_check(EVP_DigestUpdate(writer->hash, writer->text.data, writer->text.size));
    buf_truncate(&writer->text, 0);
}

static void write_escape(struct buf *out, char c)
{
    static const char meanings[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    const char *known = c ? strchr(meanings, c) : NULL;

    if (known) {
        buf_add(out, (char[]){'\\', letters[known - meanings]}, 2);
    } else {
        buf_add_text(out, "\\u00");
        hex_encode(out, (struct span){&c, 1});
    }
}

static void write_string(struct buf *out, struct span characters)
{
    size_t written = 0;

    buf_add_char(out, '"');
    for (size_t i = 0; i < characters.size; i++) {
        char c = characters.data[i];

        if ((unsigned char)c < ' ' || c == '"' || c == '\\') {
            buf_add(out, characters.data + written, i - written);
            write_escape(out, c);
            written = i + 1;
        }
    }
    buf_add_span(out, span_after(characters, written));
    buf_add_char(out, '"');
}

/* Valid until the next call. */
static struct span unescape(struct writer *writer, struct span string)
{
    buf_truncate(&writer->unescaped, 0);
    scan_unescape(&writer->unescaped, string);
    return buf_span(&writer->unescaped);
}

static int compare_bytes(struct span a, struct span b)
{
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));

    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static struct span key_of(const struct writer *writer, const struct member *member)
{
    return (struct span){writer->keys.data + member->key_at, member->key_size};
}

static int compare_members(const void *left, const void *right, void *writer)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = compare_bytes(key_of(writer, a), key_of(writer, b));

    return order ? order : (a->value_at > b->value_at) - (a->value_at < b->value_at);
}

static void push_sorted_members(struct writer *writer, struct span *rest)
{
    size_t base = writer->members.size;
    size_t count = 0;

    for (; has_next_item(rest); count++) {
        struct member member = {.key_at = (uint32_t)writer->keys.size};

        scan_unescape(&writer->keys, take_key(rest));
        member.key_size = (uint32_t)writer->keys.size - member.key_at;
        member.value_at = (uint32_t)(rest->data - writer->data.data);
        buf_add(&writer->members, &member, sizeof member);
        skip_member_value(writer, rest);
    }
    if (count > 1)
        qsort_r(writer->members.data + base, count, sizeof(struct member), compare_members, writer);
}

static void write_value(struct writer *writer, struct span *rest);

static void write_object(struct writer *writer, struct span *rest)
{
    size_t members_base = writer->members.size;
    size_t keys_base = writer->keys.size;
    struct member member;

    push_sorted_members(writer, rest);
    buf_add_char(&writer->text, '{');
    for (size_t at = members_base; at < writer->members.size; at += sizeof member) {
        memcpy(&member, writer->members.data + at, sizeof member);
        if (at > members_base)
            buf_add_char(&writer->text, ',');
        write_string(&writer->text, key_of(writer, &member));
        buf_add_char(&writer->text, ':');

        struct span value = span_after(writer->data, member.value_at);
        write_value(writer, &value);
    }
    buf_add_char(&writer->text, '}');
    buf_truncate(&writer->members, members_base);
    buf_truncate(&writer->keys, keys_base);
}

static void write_array(struct writer *writer, struct span *rest)
{
    buf_add_char(&writer->text, '[');
    for (size_t i = 0; has_next_item(rest); i++) {
        if (i > 0)
            buf_add_char(&writer->text, ',');
        write_value(writer, rest);
    }
    buf_add_char(&writer->text, ']');
}

static void write_value(struct writer *writer, struct span *rest)
{
    struct span token = scan_token(rest);

    if (token.data[0] == '{')
        write_object(writer, rest);
    else if (token.data[0] == '[')
        write_array(writer, rest);
    else if (memchr(token.data, '\\', token.size))
        write_string(&writer->text, unescape(writer, token));
    else
        buf_add_span(&writer->text, token);
    if (writer->text.size >= HASH_CHUNK)
        flush(writer);
}

/* Takes one value, and writes what `pointer` finds in it: several values where a key repeats. */
static void write_matches(struct writer *writer, struct span *rest, struct span pointer)
{
    if (pointer.size == 0) {
        buf_add_char(&writer->text, ',');
        write_value(writer, rest);
        return;
    }

    struct span step = pointer_take_step(&pointer);
    char first = scan_token(rest).data[0];
    for (size_t i = 0, wanted = pointer_step_index(step); first == '[' && has_next_item(rest);
         i++) {
        if (i == wanted)
            write_matches(writer, rest, pointer);
        else
            scan_value(rest);
    }
    while (first == '{' && has_next_item(rest)) {
        if (pointer_step_names(step, unescape(writer, take_key(rest))))
            write_matches(writer, rest, pointer);
        else
            skip_member_value(writer, rest);
    }
}

static int compare_pointers(const void *a, const void *b)
{
    return compare_bytes(*(const struct span *)a, *(const struct span *)b);
}

static void write_key_fields(struct writer *writer, const json_t *key_fields)
{
    size_t count = json_array_size(key_fields);
    struct span *pointers = mem_zalloc(count, sizeof *pointers);

    for (size_t i = 0; i < count; i++) {
        const json_t *field = json_array_get(key_fields, i);

        assert(json_is_string(field));
        pointers[i] = (struct span){json_string_value(field), json_string_length(field)};
    }
    qsort(pointers, count, sizeof *pointers, compare_pointers);
    for (size_t i = 0; i < count; i++) {
        struct span rest = writer->data;

        buf_add_text(&writer->text, ",[");
        write_string(&writer->text, pointers[i]);
        write_matches(writer, &rest, pointers[i]);
        buf_add_char(&writer->text, ']');
    }
    free(pointers);
}

static struct writer writer_start(struct span data)
{
    assert(data.size < UINT32_MAX);

    struct writer writer = {
        .data = data,
        .value_sizes = mem_zalloc(data.size / MEMBER_SPACING + 1, sizeof(uint32_t)),
        .hash = mem_check(EVP_MD_CTX_new()),
    };
    crypto_check(EVP_DigestInit_ex(writer.hash, EVP_sha256(), NULL));
    measure_value(&writer, &data);
    return writer;
}

static struct fingerprint writer_finish(struct writer *writer)
{
    char digest[SHA256_DIGEST_LENGTH];
    struct fingerprint fingerprint;

    flush(writer);
    crypto_check(EVP_DigestFinal_ex(writer->hash, (uint8_t *)digest, NULL));
    hex_encode(&writer->text, (struct span){digest, sizeof digest});
    memcpy(fingerprint.text, writer->text.data, sizeof fingerprint.text);

    EVP_MD_CTX_free(writer->hash);
    free(writer->value_sizes);
    buf_free(&writer->members);
    buf_free(&writer->keys);
    buf_free(&writer->unescaped);
    buf_free(&writer->text);
    return fingerprint;
}

struct fingerprint fingerprint_of(struct span type, struct span data, const json_t *key_fields)
{
    struct writer writer = writer_start(data);

    buf_add_char(&writer.text, '[');
    write_string(&writer.text, type);
    if (json_array_size(key_fields) > 0)
        write_key_fields(&writer, key_fields);
    else
        write_matches(&writer, &data, span_of(""));
    buf_add_char(&writer.text, ']');
    return writer_finish(&writer);
}
