#include "api/svix/tasks.h"

#include "api/svix/deliveries.h"
#include "api/svix/errors.h"
#include "api/svix/input.h"
#include "api/svix/json.h"
#include "api/svix/paging.h"
#include "api/svix/serve.h"
#include "base/mem.h"
#include "base/parsed.h"

/* Each row is hookd's word and Svix's. */
static const char *const kinds[][2] = {
    {"dead", "endpoint.recover"},        {"waiting", "endpoint.recover"},
    {"undelivered", "endpoint.recover"}, {"missed", "endpoint.replay"},
    {"all", "endpoint.bulk-replay"},
};
static const char *const statuses[][2] = {
    {"running", "running"}, {"done", "finished"}, {"cancelled", "failed"}};

static const struct field range_fields[] = {
    {"since", FIELD_TIME, .required = true},
    {"until", FIELD_TIME},
    {0},
};

static const struct field bulk_fields[] = {
    {"eventTypes", FIELD_NAME, .max_items = 1000},
    {"status", FIELD_INTEGER, .max = SVIX_CANCELED},
    {"channel", AS_SVIX_UNSUPPORTED},
    {"tag", AS_SVIX_UNSUPPORTED},
    {"statusCodeClass", AS_SVIX_UNSUPPORTED},
    {.more = range_fields},
};

static const struct field list_parameters[] = {
    {"status", FIELD_NAME},
    {"task", FIELD_NAME},
    {.more = svix_parameters},
};

static void add_word(struct buf *out, struct span own, const char *const words[][2], size_t count)
{
    size_t i = 0;

    while (i < count - 1 && !span_is((struct span){own.data + 1, own.size - 2}, words[i][0]))
        i++;
    buf_printf(out, "\"%s\"", words[i][1]);
}

static void add_status(struct buf *out, struct span status, struct span row UNUSED)
{
    add_word(out, status, statuses, COUNT_OF(statuses));
}

static void add_kind(struct buf *out, struct span selection, struct span row UNUSED)
{
    add_word(out, selection, kinds, COUNT_OF(kinds));
}

static void add_time(struct buf *out, struct span finished_at, struct span row)
{
    buf_add_span(out, finished_at.data ? finished_at : svix_member(row, "created_at"));
}

static void add_data(struct buf *out, struct span none UNUSED, struct span row)
{
    static const struct svix_view counts[] = {
        {"messagesSent", "queued"}, {"total"}, {"skipped"}, {"delivered"}, {"failed"}, {0}};

    svix_add_object(out, row, counts);
}

static const struct svix_view view[] = {
    {"id"},
    {"status", .add = add_status},
    {"task", "select", .add = add_kind},
    {"updatedAt", "finished_at", .add = add_time},
    {"data", .add = add_data},
    {0},
};

static void replay(struct svix_exchange *x, const char *selection, svix_step *next)
{
    json_t *arguments = svix_endpoint_new(x);

    json_object_set_new(arguments, "select", json_string(selection));
    svix_copy(arguments, "since", x->body, "since");
    svix_copy(arguments, "until", x->body, "until");
    svix_copy(arguments, "types", x->body, "eventTypes");
    svix_run(x, OP_REPLAYS_CREATE, arguments, next);
}

static void accept_kept(struct svix_exchange *x, struct span none UNUSED)
{
    svix_answer(x, 202);
}

static void accept_task(struct svix_exchange *x, struct span row)
{
    svix_add_object(&x->answer, row, view);
    accept_kept(x, row);
}

/* What has failed may be a dead letter, or may still wait for a retry. The task is the first. */
static void on_dead_replayed(struct svix_exchange *x, struct span row)
{
    svix_add_object(&x->answer, row, view);
    replay(x, "waiting", accept_kept);
}

static void recover(struct svix_exchange *x, struct span application UNUSED)
{
    replay(x, "dead", on_dead_replayed);
}

static void replay_missing(struct svix_exchange *x, struct span application UNUSED)
{
    replay(x, "missed", accept_task);
}

static void bulk_replay(struct svix_exchange *x, struct span application UNUSED)
{
    const json_t *status = parsed_member(x->body, "status");
    struct error err;

    if (!status) {
        replay(x, "all", accept_task);
    } else if (json_integer_value(status) == SVIX_FAIL) {
        replay(x, "dead", accept_task);
    } else if (json_integer_value(status) == SVIX_SENDING) {
        replay(x, "waiting", accept_task);
    } else {
        error_invalid_field(&err, "status", "hookd replays by 2 (fail) and 3 (sending) only");
        svix_fail(x, &err);
    }
}

static void on_task(struct svix_exchange *x, struct span row)
{
    if (svix_found_nothing(x) || (x->failure && x->failure->kind == ERROR_INVALID)) {
        svix_refuse(x, ERROR_NOT_FOUND, "not_found", "there is no such task");
    } else if (x->failure) {
        svix_fail(x, x->failure);
    } else {
        svix_add_object(&x->answer, row, view);
        svix_answer(x, 200);
    }
}

static void get(struct svix_exchange *x, struct span none UNUSED)
{
    svix_try(x, OP_REPLAYS_GET, json_pack("{sO}", "replay_id", json_object_get(x->path, "task_id")),
             on_task);
}

static const struct svix_list listing = {OP_APPLICATIONS_LIST_REPLAYS, view};

/* hookd's words for one of Svix's; NULL if `word` is absent. */
static json_t *own_words_new(struct span word, const char *const words[][2], size_t count)
{
    json_t *own = word.data ? mem_check(json_array()) : NULL;

    for (size_t i = 0; own && i < count; i++) {
        if (span_is(word, words[i][1]))
            json_array_append_new(own, json_string(words[i][0]));
    }
    return own;
}

static void list(struct svix_exchange *x, struct span none UNUSED)
{
    const char *iterator = svix_iterator(x);
    struct error err;
    int64_t from = 0;

    if (iterator && !id_parse(&from, "rpl", span_of(iterator))) {
        svix_refuse_iterator(&err);
        svix_fail(x, &err);
        return;
    }

    json_t *arguments = json_pack(
        "{so* so* so*}", "position", iterator ? json_integer(from) : NULL, "statuses",
        own_words_new(svix_given_text(x->query, "status"), statuses, COUNT_OF(statuses)),
        "selections", own_words_new(svix_given_text(x->query, "task"), kinds, COUNT_OF(kinds)));
    svix_give_page(x, &listing, arguments);
}

const struct svix_action svix_recover = {SVIX_FORMAT, recover, range_fields};
const struct svix_action svix_replay_missing = {SVIX_FORMAT, replay_missing, range_fields};
const struct svix_action svix_bulk_replay = {SVIX_FORMAT, bulk_replay, bulk_fields};
const struct svix_action svix_list_tasks = {SVIX_FORMAT, list, .query = list_parameters};
const struct svix_action svix_get_task = {SVIX_FORMAT, get};
