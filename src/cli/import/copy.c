#include "cli/import/copy.h"

#include "api/svix/json.h"
#include "base/scan.h"
#include "fields/event.h"

static bool is_blank(struct span value)
{
    return !value.data || span_is(value, "{}") || span_is(value, "[]") || span_is(value, "\"\"") ||
           span_is(value, "false");
}

static bool has_all(const json_t *list, const json_t *items)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        size_t at = 0;

        while (at < json_array_size(list) &&
               !json_equal(json_array_get(list, at), json_array_get(items, i)))
            at++;
        if (at == json_array_size(list))
            return false;
    }
    return true;
}

/* Svix keeps its lists and objects in hash tables, so their order changes from call to call. */
static bool is_same(struct span a, struct span b)
{
    if (is_blank(a) || is_blank(b))
        return is_blank(a) && is_blank(b);
    if (span_equal(a, b))
        return true;

    json_t *first = json_loadb(a.data, a.size, JSON_DECODE_ANY, NULL);
    json_t *second = json_loadb(b.data, b.size, JSON_DECODE_ANY, NULL);
    bool same = json_is_array(first) && json_is_array(second)
                    ? has_all(first, second) && has_all(second, first)
                    : json_equal(first, second);

    json_decref(first);
    json_decref(second);
    return same;
}

static struct span value_in_svix(const struct import_copy *copy, const struct import_member *member)
{
    struct span value = svix_member(copy->source, member->name);

    if (!value.data && member->older_name)
        value = svix_member(copy->source, member->older_name);
    return value.data && span_is(value, "[]") ? span_of(NULL) : value;
}

static void add_new(struct buf *body, const struct import_copy *copy)
{
    for (const struct import_member *member = copy->members; member->name; member++) {
        struct span value = svix_member(copy->overrides, member->name);

        if (!value.data)
            value = value_in_svix(copy, member);
        if (value.data) {
            svix_add_name(body, member->name);
            buf_add_span(body, value);
        }
    }
}

/* An overridden member is left as it is in hookd, where the operator may have changed it since. */
static void add_changes(struct buf *body, const struct import_copy *copy, struct span present)
{
    for (const struct import_member *member = copy->members; member->name; member++) {
        struct span value = value_in_svix(copy, member);

        if (member->only_when_new || svix_member(copy->overrides, member->name).data ||
            is_same(value, svix_member(present, member->name)))
            continue;
        svix_add_name(body, member->name);
        buf_add_span(body, value.data ? value : span_of("null"));
    }
}

static bool write_object(struct import *import, struct import_copy *copy, struct span present)
{
    struct buf body = {0};
    bool is_new = present.size == 0;

    buf_add_char(&body, '{');
    if (is_new)
        add_new(&body, copy);
    else
        add_changes(&body, copy, present);
    buf_add_char(&body, '}');
    if (is_new)
        copy->outcome = IMPORT_CREATED;
    else
        copy->outcome = is_blank(buf_span(&body)) ? IMPORT_UNCHANGED : IMPORT_UPDATED;

    bool ok = copy->outcome == IMPORT_UNCHANGED ||
              import_send(import, is_new ? "POST" : "PATCH", is_new ? copy->collection : copy->path,
                          buf_span(&body));
    buf_free(&body);
    return ok;
}

bool import_copy(struct import *import, struct import_copy *copy)
{
    struct buf present = {0};
    bool ok = import_find(import, import->hookd, copy->path, &present) &&
              write_object(import, copy, buf_span(&present));

    buf_free(&present);
    return ok;
}

bool import_settle(struct import *import, const struct import_copy *copy, bool ok)
{
    if (!ok && !import_was_refused(import))
        return false;
    if (!ok)
        import_report_note(&import->report, &copy->subject, "refused", "%s", import->err.detail);
    import_report_count(&import->report, copy->subject.kind, ok ? copy->outcome : IMPORT_FAILED);
    return true;
}

struct leftovers {
    struct import_subject subject;
    json_t *known;
};

static bool note_if_left_over(struct import *import, const char *id, struct span row, void *arg)
{
    struct leftovers *leftovers = arg;

    /* The tenant of hookd's own alerts never came from Svix. */
    if (json_object_get(leftovers->known, id) ||
        svix_member_is(row, "tenant", "\"" RESERVED_TENANT "\""))
        return true;
    leftovers->subject.id = id;
    import_report_note(&import->report, &leftovers->subject, "only_in_hookd",
                       "it is in hookd and not in Svix; delete it if it was deleted there");
    return true;
}

bool import_note_leftovers(struct import *import, const char *list, struct import_subject subject,
                           json_t *known)
{
    return import_walk(
        import, import->hookd,
        &(struct import_list){list, "id", note_if_left_over, &(struct leftovers){subject, known}});
}
