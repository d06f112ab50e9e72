#include "db/call.h"

#include <assert.h>
#include <endian.h>
#include <inttypes.h>

#include "base/mem.h"
#include "base/parsed.h"

/* An array starts with five 32-bit words: dimensions, flags, element type, count, lower bound. */
enum {
    ARRAY_COUNT_AT = 12
};

struct db_call *db_call_new(const struct sql_query *query)
{
    struct db_call *call = NEW(struct db_call);

    if (query)
        db_call_add(call, query);
    return call;
}

void db_call_free(struct db_call *call)
{
    for (size_t i = 0; i < call->argument_count; i++) {
        buf_free(&call->arguments[i]->value);
        free(call->arguments[i]);
    }
    free(call->tenant);
    free(call);
}

void db_call_set_tenant(struct db_call *call, const char *tenant)
{
    free(call->tenant);
    call->tenant = mem_strdup(tenant);
}

size_t db_call_add(struct db_call *call, const struct sql_query *query)
{
    size_t earlier_sets = 0;

    assert(call->step_count < DB_MAX_QUERIES && call->epilogue_sets == 0);
    for (size_t i = 0; i < call->step_count; i++)
        earlier_sets += call->steps[i].query->count;
    call->steps[call->step_count++] = (struct db_step){query, call->argument_count};
    return earlier_sets;
}

void db_call_add_epilogue(struct db_call *call, const struct sql_query *query)
{
    db_call_add(call, query);
    call->epilogue_sets = query->count;
}

const struct db_argument *db_call_argument(const struct db_call *call, size_t step,
                                           const char *name)
{
    size_t i =
        step + 1 < call->step_count ? call->steps[step + 1].first_argument : call->argument_count;

    while (i-- > 0) {
        if (strcmp(call->arguments[i]->name, name) == 0)
            return call->arguments[i];
    }
    return NULL;
}

static struct db_argument *bind(struct db_call *call, const char *name)
{
    struct db_argument *argument = NEW(struct db_argument);

    assert(call->argument_count < DB_MAX_ARGUMENTS);
    argument->name = name;
    call->arguments[call->argument_count++] = argument;
    return argument;
}

void db_bind_text(struct db_call *call, const char *name, const char *text)
{
    if (text)
        buf_add_text(&bind(call, name)->value, text);
}

void db_bind_int(struct db_call *call, const char *name, int64_t value)
{
    buf_printf(&bind(call, name)->value, "%" PRId64, value);
}

void db_bind_bool(struct db_call *call, const char *name, bool value)
{
    db_bind_text(call, name, value ? "true" : "false");
}

void db_bind_duration(struct db_call *call, const char *name, usec value)
{
    /* PostgreSQL 14 reads each number into 32 bits. */
    buf_printf(&bind(call, name)->value, "%" PRId64 " minutes %" PRId64 " microseconds",
               value / MINUTE, value % MINUTE);
}

static void add_array_literal(struct buf *out, const json_t *strings)
{
    buf_add_char(out, '{');
    for (size_t i = 0; i < json_array_size(strings); i++) {
        buf_add_text(out, i > 0 ? ",\"" : "\"");
        for (const char *c = json_string_value(json_array_get(strings, i)); *c; c++) {
            if (*c == '"' || *c == '\\')
                buf_add_char(out, '\\');
            buf_add_char(out, *c);
        }
        buf_add_char(out, '"');
    }
    buf_add_char(out, '}');
}

static void bind_json(struct db_call *call, const char *name, const json_t *value)
{
    if (json_is_string(value)) {
        db_bind_text(call, name, json_string_value(value));
    } else if (json_is_array(value)) {
        add_array_literal(&bind(call, name)->value, value);
    } else if (value && !json_is_null(value)) {
        parsed_write(&bind(call, name)->value, value);
    }
}

void db_bind_members(struct db_call *call, const json_t *object)
{
    size_t step = call->step_count - 1;
    const struct sql_query *query = call->steps[step].query;

    for (unsigned i = 0; i < query->count; i++) {
        for (const char *const *name = query->statements[i].parameters; *name; name++) {
            if (!db_call_argument(call, step, *name))
                bind_json(call, *name, json_object_get(object, *name));
        }
    }
}

static void put_word(struct buf *out, uint32_t word)
{
    word = htobe32(word);
    buf_add(out, &word, sizeof word);
}

struct db_argument *db_bind_array(struct db_call *call, const char *name, enum db_type type)
{
    struct db_argument *array = bind(call, name);
    const uint32_t header[] = {1, 0, type, 0, 1};

    array->binary = true;
    array->element_type = type;
    for (size_t i = 0; i < COUNT_OF(header); i++)
        put_word(&array->value, header[i]);
    return array;
}

void db_add_bytes(struct db_argument *array, struct span bytes)
{
    uint32_t count = htobe32(++array->element_count);

    memcpy(array->value.data + ARRAY_COUNT_AT, &count, sizeof count);
    put_word(&array->value, bytes.data ? (uint32_t)bytes.size : UINT32_MAX);
    if (bytes.data)
        buf_add_span(&array->value, bytes);
}

void db_add_text(struct db_argument *array, const char *text)
{
    db_add_bytes(array, span_of(text));
}

void db_add_uuid(struct db_argument *array, const struct uuid *uuid)
{
    db_add_bytes(array, (struct span){(const char *)uuid->bytes, sizeof uuid->bytes});
}

static size_t integer_size(enum db_type type)
{
    switch (type) {
    case DB_BOOL:
        return 1;
    case DB_INT32:
        return 4;
    case DB_PLACE:
        return 6;
    default:
        return 8;
    }
}

void db_add_number(struct db_argument *array, int64_t value)
{
    enum db_type type = array->element_type;

    if (value == NEVER) {
        db_add_bytes(array, span_of(NULL));
        return;
    }

    /* Big-endian, so a narrow integer is the tail; a duration goes on with no days or months. */
    const uint64_t words[2] = {htobe64((uint64_t)(type == DB_TIME ? value - DB_EPOCH : value)), 0};
    const struct span bytes = {(const char *)words, type == DB_DURATION ? 16 : 8};
    db_add_bytes(array, span_after(bytes, sizeof words[0] - integer_size(type)));
}

void db_add_nonzero(struct db_argument *array, int64_t value)
{
    db_add_number(array, value == 0 ? NEVER : value);
}
