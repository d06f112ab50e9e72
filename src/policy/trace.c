#include "policy/trace.h"

#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "base/text.h"

/* The parts of "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01". */
enum {
    TRACE_ID_AT = 3,
    TRACE_ID_DIGITS = 32,
    SPAN_ID_AT = 36,
    SPAN_ID_DIGITS = 16,
    FLAGS_AT = 53,
    PARENT_SIZE = 55,
    KNOWN_FLAGS = 0x03 /* "sampled" and "random trace id"; a sender must clear all others */
};

enum {
    MAX_ENTRIES = 32,
    MAX_KEY_SIZE = 256,
    MAX_VALUE_SIZE = 256,
    LONG_ENTRY_SIZE = 128 /* longer entries are the first to go from a state that is too long */
};

#define HEX_DIGITS "0123456789abcdef"
#define KEY_START "abcdefghijklmnopqrstuvwxyz0123456789"

static bool consists_of(const char *text, size_t size, const char *allowed)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0' || !strchr(allowed, text[i]))
            return false;
    }
    return true;
}

/* An id stands between dashes, and is not all zeros. */
static bool is_id(const char *id, size_t digits)
{
    return id[-1] == '-' && id[digits] == '-' && consists_of(id, digits, HEX_DIGITS) &&
           !consists_of(id, digits, "0");
}

static bool is_parent(struct span text)
{
    return text.size >= PARENT_SIZE && text.size <= TRACE_MAX_PARENT_SIZE &&
           text_is_printable(text) && consists_of(text.data, 2, HEX_DIGITS) &&
           !span_starts_with(text, "ff") && is_id(text.data + TRACE_ID_AT, TRACE_ID_DIGITS) &&
           is_id(text.data + SPAN_ID_AT, SPAN_ID_DIGITS) &&
           consists_of(text.data + FLAGS_AT, 2, HEX_DIGITS) &&
           (text.size == PARENT_SIZE ||
            (!span_starts_with(text, "00") && text.data[PARENT_SIZE] == '-'));
}

bool trace_check_parent(struct span traceparent, struct error *err)
{
    return traceparent.size == 0 || is_parent(traceparent) ||
           error_set(err, ERROR_INVALID,
                     "must be a W3C traceparent in lower case with no blanks, such as "
                     "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01");
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Takes the next entry that is not empty, without the blanks round it. False at the end. */
static bool take_entry(struct span *rest, struct span *entry)
{
    while (rest->size > 0 && (rest->data[0] == ',' || is_blank(rest->data[0])))
        *rest = span_after(*rest, 1);
    if (rest->size == 0)
        return false;

    const char *comma = memchr(rest->data, ',', rest->size);
    *entry = (struct span){rest->data, comma ? (size_t)(comma - rest->data) : rest->size};
    *rest = span_after(*rest, entry->size);
    while (is_blank(entry->data[entry->size - 1]))
        entry->size--;
    return true;
}

static bool is_entry(struct span entry)
{
    const char *equals = memchr(entry.data, '=', entry.size);

    if (!equals)
        return false;

    struct span key = {entry.data, (size_t)(equals - entry.data)};
    struct span value = span_after(entry, key.size + 1);
    return consists_of(entry.data, 1, KEY_START) && key.size <= MAX_KEY_SIZE &&
           consists_of(key.data, key.size, KEY_START "_-*/@") && value.size > 0 &&
           value.size <= MAX_VALUE_SIZE && text_is_printable(value) &&
           !memchr(value.data, '=', value.size);
}

/* Gives no entries, and returns false, if the state is invalid. */
static bool split_state(struct span entries[MAX_ENTRIES], size_t *count, struct span state)
{
    *count = 0;
    for (struct span entry; take_entry(&state, &entry);) {
        if (*count == MAX_ENTRIES || !is_entry(entry)) {
            *count = 0;
            return false;
        }
        entries[(*count)++] = entry;
    }
    return true;
}

bool trace_check_state(struct span tracestate, struct error *err)
{
    struct span entries[MAX_ENTRIES];
    size_t count;

    return split_state(entries, &count, tracestate) ||
           error_set(
               err, ERROR_INVALID,
               "must be a W3C tracestate of at most 32 entries, such as rojo=00f0,congo=t61r");
}

/* Empties entries of over `longer_than` bytes, from the last on, until the others fit. `size`
 * counts a comma after each entry. */
static void drop_entries(struct span *entries, size_t count, size_t *size, size_t longer_than)
{
    while (count-- > 0 && *size > TRACE_MAX_STATE_SIZE + 1) {
        if (entries[count].size > longer_than) {
            *size -= entries[count].size + 1;
            entries[count].size = 0;
        }
    }
}

void trace_add_kept_state(struct buf *out, struct span header)
{
    struct span entries[MAX_ENTRIES];
    size_t count;
    size_t size = 0;
    size_t start = out->size;

    split_state(entries, &count, header);
    for (size_t i = 0; i < count; i++)
        size += entries[i].size + 1;
    drop_entries(entries, count, &size, LONG_ENTRY_SIZE);
    drop_entries(entries, count, &size, 0);
    for (size_t i = 0; i < count; i++) {
        if (entries[i].size > 0 && out->size > start)
            buf_add_char(out, ',');
        buf_add_span(out, entries[i]);
    }
}

static struct trace_span_id span_id_for(const char *name)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct trace_span_id id;

    SHA256((const unsigned char *)name, strlen(name), digest);
    digest[0] |= 1; /* a span id may not be all zeros */
    hex_write(id.text, digest, SPAN_ID_DIGITS / 2);
    return id;
}

struct trace_span_id trace_publish_span_id(const struct uuid *event_id)
{
    return span_id_for(uuid_format(event_id).text);
}

struct trace_span_id trace_attempt_span_id(const struct delivery_id *delivery, int64_t number)
{
    char attempt[sizeof(struct id_text) + 24];

    snprintf(attempt, sizeof attempt, "%s %" PRId64, delivery_id_format(delivery).text, number);
    return span_id_for(attempt);
}

struct trace_context trace_context_of(const char *traceparent, const struct uuid *event_id)
{
    struct trace_context context = {.inherited = span_of(traceparent).size > 0};

    if (!context.inherited) {
        hex_write(context.trace_id, event_id->bytes, sizeof event_id->bytes);
        context.parent = trace_publish_span_id(event_id);
        context.flags = TRACE_SAMPLED;
        return context;
    }

    const char flags[] = {traceparent[FLAGS_AT], traceparent[FLAGS_AT + 1], '\0'};
    memcpy(context.trace_id, traceparent + TRACE_ID_AT, TRACE_ID_DIGITS);
    memcpy(context.parent.text, traceparent + SPAN_ID_AT, SPAN_ID_DIGITS);
    context.flags = (unsigned)strtoul(flags, NULL, 16) & KNOWN_FLAGS;
    return context;
}

void trace_add_attempt_parent(struct buf *out, const char *traceparent,
                              const struct delivery_id *delivery, int64_t number)
{
    const struct trace_context context = trace_context_of(traceparent, &delivery->event);

    buf_printf(out, "00-%s-%s-%02x", context.trace_id, trace_attempt_span_id(delivery, number).text,
               context.flags);
}
