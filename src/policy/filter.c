#include "policy/filter.h"

#include "base/pointer.h"
#include "base/scan.h"
#include "base/text.h"

enum {
    MAX_QUOTED_SIZE = 64,
    MAX_INDEX = 999999999 /* a larger number can only name a member */
};

/* What a filter has used of its limits so far. */
struct usage {
    unsigned conditions, listed_values, contains;
    unsigned weight; /* of the pointer that is being checked */
};

typedef bool operand_check(struct span operand, struct usage *usage, struct error *err);

/* Checks one member of an object. `name` is unescaped. */
typedef bool member_check(struct span name, struct span value, struct usage *usage,
                          struct error *err);

static bool refuse_type(struct span value, const char *expected, struct error *err)
{
    return error_set(err, ERROR_INVALID, "must be %s, not %s", expected,
                     scan_type_name(scan_type_of(value)));
}

static bool use(unsigned *used, unsigned weight, unsigned most, const char *what, struct error *err)
{
    *used += weight;
    return *used <= most ||
           error_set(err, ERROR_INVALID, "a filter may have at most %u %s%s", most, what,
                     weight > 1 ? ", and each number in a pointer doubles the count" : "");
}

static bool unescape(struct buf *out, struct span string, struct error *err)
{
    return scan_unescape(out, string) ||
           error_set(err, ERROR_INVALID, "must not contain half of a surrogate pair");
}

static bool check_scalar(struct span value, struct usage *usage UNUSED, struct error *err)
{
    enum scan_type type = scan_type_of(value);
    struct buf text = {0};

    if (type == SCAN_ARRAY || type == SCAN_OBJECT)
        return refuse_type(value, "a string, a number, true, false or null", err);
    if (type == SCAN_NUMBER && value.size > FILTER_MAX_NUMBER_SIZE)
        return error_set(err, ERROR_INVALID, "a number may have at most 1,000 characters");

    bool ok = type != SCAN_STRING || unescape(&text, value, err);
    buf_free(&text);
    return ok;
}

static bool check_bound(struct span value, struct usage *usage, struct error *err)
{
    if (scan_type_of(value) != SCAN_NUMBER && scan_type_of(value) != SCAN_STRING)
        return refuse_type(value, "a number or a string", err);
    return check_scalar(value, usage, err);
}

static bool check_prefix(struct span value, struct usage *usage, struct error *err)
{
    if (scan_type_of(value) != SCAN_STRING)
        return refuse_type(value, "a string", err);
    return check_scalar(value, usage, err);
}

static bool check_boolean(struct span value, struct usage *usage UNUSED, struct error *err)
{
    return scan_type_of(value) == SCAN_BOOLEAN || refuse_type(value, "true or false", err);
}

static bool check_contained(struct span value, struct usage *usage, struct error *err)
{
    return check_scalar(value, usage, err) &&
           use(&usage->contains, usage->weight, FILTER_MAX_CONTAINS, "`contains` conditions", err);
}

static bool check_list(struct span list, struct usage *usage, struct error *err)
{
    size_t index = 0;

    if (scan_type_of(list) != SCAN_ARRAY)
        return refuse_type(list, "a list", err);
    for (struct span item; scan_element(&list, &item); index++) {
        if (!check_scalar(item, usage, err))
            return error_wrap(err, "item %zu", index);
        if (!use(&usage->listed_values, usage->weight, FILTER_MAX_LISTED_VALUES,
                 "values in its `in` lists", err))
            return false;
    }
    return index > 0 || error_set(err, ERROR_INVALID, "must not be empty: no event could match");
}

static const struct {
    const char *name;
    operand_check *check;
} operators[] = {
    {"eq", check_scalar},      {"ne", check_scalar},     {"in", check_list},
    {"gt", check_bound},       {"gte", check_bound},     {"lt", check_bound},
    {"lte", check_bound},      {"prefix", check_prefix}, {"contains", check_contained},
    {"exists", check_boolean},
};

static bool check_operator(struct span name, struct span operand, struct usage *usage,
                           struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (span_is(name, operators[i].name)) {
            return operators[i].check(operand, usage, err) &&
                   use(&usage->conditions, usage->weight, FILTER_MAX_CONDITIONS, "conditions", err);
        }
    }
    /* The nearest name is not suggested, since it may mean the opposite, as "in" does for "nin". */
    return error_set(err, ERROR_INVALID,
                     "unknown operator; there are eq, ne, in, gt, gte, lt, lte, prefix, contains "
                     "and exists");
}

static bool error_at_member(struct error *err, struct span name)
{
    struct buf quoted = {0};

    text_add_json(&quoted, (struct span){name.data, MIN(name.size, MAX_QUOTED_SIZE)});
    error_wrap(err, "%s", buf_text(&quoted));
    buf_free(&quoted);
    return false;
}

/* Whether a member that comes before `key` in the object has the same name. The limit on conditions
 * keeps those members few. */
static bool is_repeat(struct span object, struct span key, struct span name)
{
    struct buf earlier = {0};
    bool found = false;

    for (struct span other, value;
         !found && scan_member(&object, &other, &value) && other.data != key.data;) {
        buf_truncate(&earlier, 0);
        scan_unescape(&earlier, other);
        found = span_equal(buf_span(&earlier), name);
    }
    buf_free(&earlier);
    return found;
}

static bool check_members(struct span object, member_check *check, struct usage *usage,
                          struct error *err)
{
    struct buf name = {0};
    bool ok = true;

    for (struct span rest = object, key, value; ok && scan_member(&rest, &key, &value);) {
        buf_truncate(&name, 0);
        ok = unescape(&name, key, err) &&
             (!is_repeat(object, key, buf_span(&name)) ||
              error_set(err, ERROR_INVALID, "is given twice")) &&
             check(buf_span(&name), value, usage, err);
        if (!ok)
            error_at_member(err, buf_span(&name));
    }
    buf_free(&name);
    return ok;
}

/* Sets the pointer's weight. */
static bool check_pointer(struct span pointer, struct usage *usage, struct error *err)
{
    unsigned steps = 0;
    unsigned index_steps = 0;

    /* pointer_check() would quote the pointer again. */
    if (!pointer_check(pointer, &(struct error){0})) {
        return error_set(err, ERROR_INVALID,
                         "is not a JSON Pointer; write it like /order/id, with ~0 for a ~ and ~1 "
                         "for a / in a name");
    }
    for (; pointer.size > 0; steps++)
        index_steps += pointer_step_index(pointer_take_step(&pointer)) <= MAX_INDEX;
    if (steps > FILTER_MAX_STEPS || index_steps > FILTER_MAX_INDEX_STEPS) {
        return error_set(err, ERROR_INVALID,
                         "a pointer may have at most %d steps, and %d of them may be numbers",
                         FILTER_MAX_STEPS, FILTER_MAX_INDEX_STEPS);
    }
    usage->weight = 1U << index_steps;
    return true;
}

static bool is_empty(struct span container)
{
    return span_trim(span_after(container, 1)).size == 1;
}

static bool check_condition(struct span pointer, struct span condition, struct usage *usage,
                            struct error *err)
{
    if (!check_pointer(pointer, usage, err))
        return false;
    if (scan_type_of(condition) == SCAN_ARRAY)
        return error_set(err, ERROR_INVALID, "to allow any of a list, write {\"in\": [...]}");
    if (scan_type_of(condition) != SCAN_OBJECT)
        return check_operator(span_of("eq"), condition, usage, err);
    if (is_empty(condition))
        return error_set(err, ERROR_INVALID, "needs an operator, as in {\"exists\": true}");
    return check_members(condition, check_operator, usage, err);
}

static bool check_alternative(struct span object, struct usage *usage, struct error *err)
{
    if (scan_type_of(object) != SCAN_OBJECT)
        return refuse_type(object, "an object", err);
    if (is_empty(object))
        return error_set(err, ERROR_INVALID, "must not be empty: every event would match");
    return check_members(object, check_condition, usage, err);
}

bool filter_check(struct span json, struct error *err)
{
    struct usage usage = {0};
    size_t index = 0;

    if (scan_type_of(json) == SCAN_OBJECT)
        return check_members(json, check_condition, &usage, err);
    if (scan_type_of(json) != SCAN_ARRAY)
        return refuse_type(json, "an object or a list of objects", err);
    for (struct span alternative; scan_element(&json, &alternative); index++) {
        if (!check_alternative(alternative, &usage, err))
            return error_wrap(err, "item %zu", index);
    }
    return index > 0 || error_set(err, ERROR_INVALID, "must not be empty; write null to mean all");
}
