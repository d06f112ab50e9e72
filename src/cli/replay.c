/* replay.c: `hookd replay`, which starts a bulk replay and follows it. */
#include <stdio.h>

#include "base/id.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/moment.h"
#include "cli/progress.h"

#define POLL_GAP (250 * MILLISECOND)

struct options {
    const char *endpoint, *tenant, *select, *reason, *since, *until;
    struct flag_list types;
    bool all_tenants, dry_run, detach, wait, withdraw;
    const char *dry_run_id, *follow, *cancel;
    struct client_options client;
};

static const struct flag flags[] = {
    {"--endpoint", "ID", FLAG_TEXT, offsetof(struct options, endpoint),
     .help = "Replay to this endpoint."},
    {"--tenant", "TENANT", FLAG_TEXT, offsetof(struct options, tenant),
     .help = "Replay to all of this tenant's endpoints."},
    {"--all-tenants", NULL, FLAG_SWITCH, offsetof(struct options, all_tenants),
     .help = "Replay to every tenant's endpoints."},
    {"--select", "WHAT", FLAG_TEXT, offsetof(struct options, select),
     .help = "dead, missed, undelivered (both, and the default), all, or waiting (retries)."},
    {"--reason", "REASON", FLAG_TEXT, offsetof(struct options, reason),
     .help = "Only dead letters with this reason, such as exhausted."},
    {"--since", "TIME", FLAG_TEXT, offsetof(struct options, since),
     .help = "Only events accepted since this time or date (UTC), or this long ago, such as 2h."},
    {"--until", "TIME", FLAG_TEXT, offsetof(struct options, until),
     .help = "Only events accepted before this."},
    {"--type", "TYPE", FLAG_LIST, offsetof(struct options, types),
     .help = "Only events of this type, or of a pattern such as 'order.*'."},
    {"--dry-run", NULL, FLAG_SWITCH, offsetof(struct options, dry_run),
     .help = "Send nothing; count by verdict."},
    {"--dry-run-id", "ID", FLAG_TEXT, offsetof(struct options, dry_run_id),
     .help = "Send exactly what this dry run counted."},
    {"--wait", NULL, FLAG_SWITCH, offsetof(struct options, wait),
     .help = "Wait until each delivery has ended, and fail unless all have arrived."},
    {"--detach", NULL, FLAG_SWITCH, offsetof(struct options, detach),
     .help = "Do not wait for it to finish."},
    {"--follow", "ID", FLAG_TEXT, offsetof(struct options, follow),
     .help = "Follow a replay that has been started."},
    {"--cancel", "ID", FLAG_TEXT, offsetof(struct options, cancel), .help = "Stop a replay."},
    {"--withdraw", NULL, FLAG_SWITCH, offsetof(struct options, withdraw),
     .help = "With --cancel: also put back what it has queued and not delivered."},
    CLIENT_FLAGS(struct options, "Print the replay as the API shows it."),
    {0},
};

static void add_text(struct buf *body, const char *name, const char *value)
{
    if (value) {
        buf_printf(body, ",\"%s\":", name);
        text_add_json(body, span_of(value));
    }
}

static bool add_time(struct buf *body, const char *name, const char *given, struct error *err)
{
    usec time;

    if (!given)
        return true;
    if (!moment_resolve(&time, name, given, err))
        return false;
    add_text(body, name, timestamp_format_exact(time).text);
    return true;
}

static bool write_body(struct buf *body, const struct options *options, struct error *err)
{
    buf_printf(body, "{\"dry_run\":%s", options->dry_run ? "true" : "false");
    if (options->all_tenants)
        buf_add_text(body, ",\"all_tenants\":true");
    add_text(body, "dry_run_id", options->dry_run_id);
    add_text(body, "endpoint_id", options->endpoint);
    add_text(body, "tenant", options->tenant);
    add_text(body, "select", options->select);
    add_text(body, "reason", options->reason);
    if (!add_time(body, "since", options->since, err) ||
        !add_time(body, "until", options->until, err))
        return false;
    for (size_t i = 0; i < options->types.count; i++) {
        buf_add_text(body, i == 0 ? ",\"types\":[" : ",");
        text_add_json(body, span_of(options->types.items[i]));
    }
    buf_add_text(body, options->types.count > 0 ? "]}" : "}");
    return true;
}

static json_t *start(struct client *client, const struct options *options, struct error *err)
{
    struct buf body = {0};
    bool repeatable = options->dry_run || options->dry_run_id;
    json_t *replay = NULL;

    if (write_body(&body, options, err)) {
        const struct client_request request = {"POST", "/v1/replays", buf_span(&body), repeatable};

        replay = client_call(client, &request, err);
    }
    buf_free(&body);
    return replay;
}

static json_t *ask(struct client *client, const char *method, const char *id, bool withdraw,
                   struct error *err)
{
    char *path = mem_printf("/v1/replays/%s%s", id, withdraw ? "?withdraw=true" : "");
    json_t *replay =
        client_call(client, &(struct client_request){method, path, .repeatable = true}, err);

    free(path);
    return replay;
}

static bool has_status(const json_t *replay, const char *status)
{
    return strcmp(client_text(replay, "status"), status) == 0;
}

static void show_progress(const json_t *replay)
{
    if (json_is_true(json_object_get(replay, "counting"))) {
        progress_show("Counting: %lld...", client_number(replay, "total"));
    } else if (has_status(replay, "running")) {
        progress_show("Queued %lld and skipped %lld of %lld; %lld delivered...",
                      client_number(replay, "queued"), client_number(replay, "skipped"),
                      client_number(replay, "total"), client_number(replay, "delivered"));
    } else {
        progress_show("Waiting for %lld of %lld...", client_number(replay, "waiting"),
                      client_number(replay, "queued"));
    }
}

static bool should_follow(const json_t *replay, const struct options *options)
{
    if (options->detach)
        return false;
    return has_status(replay, "running") || (options->wait && client_number(replay, "waiting") > 0);
}

/* Takes `replay`, and gives it as it is in the end. */
static json_t *follow(struct client *client, json_t *replay, const struct options *options,
                      struct error *err)
{
    while (should_follow(replay, options)) {
        show_progress(replay);
        clock_sleep(POLL_GAP);

        json_t *later = ask(client, "GET", client_text(replay, "id"), false, err);
        json_decref(replay);
        replay = later;
    }
    progress_clear();
    return replay;
}

static void describe_skipped(const json_t *replay)
{
    const char *reason;
    json_t *count;

    json_object_foreach (json_object_get(replay, "skipped_by"), reason, count)
        printf("  %lld skipped: %s\n", json_integer_value(count), reason);
}

static void describe_queued(const json_t *replay)
{
    static const char *const states[] = {"delivered", "failed", "cancelled", "withdrawn",
                                         "waiting"};

    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (client_number(replay, states[i]) > 0)
            printf("  %lld %s\n", client_number(replay, states[i]), states[i]);
    }
}

static void describe(const json_t *replay)
{
    const json_t *verdicts = json_object_get(replay, "verdicts");

    printf("%s %s is %s: %lld selected", json_is_object(verdicts) ? "Dry run" : "Replay",
           client_text(replay, "id"), client_text(replay, "status"),
           client_number(replay, "total"));
    if (json_is_object(verdicts)) {
        printf(" (%lld safe, %lld uncertain, %lld duplicate, %lld impossible); %lld would be "
               "skipped.\n",
               client_number(verdicts, "safe"), client_number(verdicts, "uncertain"),
               client_number(verdicts, "duplicate"), client_number(verdicts, "impossible"),
               client_number(replay, "skipped"));
    } else {
        printf(", %lld queued, %lld skipped.\n", client_number(replay, "queued"),
               client_number(replay, "skipped"));
    }
    describe_queued(replay);
    describe_skipped(replay);
    if (json_is_object(verdicts) && has_status(replay, "done") &&
        client_number(replay, "total") > client_number(replay, "skipped"))
        printf("To send exactly these: hookd replay --dry-run-id %s\n", client_text(replay, "id"));
}

static bool fell_short(const json_t *replay, const struct options *options)
{
    if (options->cancel)
        return false;
    if (has_status(replay, "cancelled"))
        return true;
    return options->wait && !json_is_true(json_object_get(replay, "dry_run")) &&
           client_number(replay, "delivered") < client_number(replay, "total");
}

static int replay_with(struct client *client, const void *arg)
{
    const struct options *options = arg;
    struct error err;
    json_t *replay = options->cancel
                         ? ask(client, "DELETE", options->cancel, options->withdraw, &err)
                     : options->follow ? ask(client, "GET", options->follow, false, &err)
                                       : start(client, options, &err);

    if (should_follow(replay, options)) {
        fprintf(stderr, "Following %s, which goes on if this command is stopped.\n",
                client_text(replay, "id"));
        replay = follow(client, replay, options, &err);
    }
    if (!replay)
        return client_fail(&err);
    if (options->client.json)
        client_print_json(replay);
    else
        describe(replay);

    bool failed = fell_short(replay, options);
    json_decref(replay);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static bool check_usage(const struct options *options, struct error *err)
{
    const char *id = options->follow   ? options->follow
                     : options->cancel ? options->cancel
                                       : options->dry_run_id;
    int ids = !!options->follow + !!options->cancel + !!options->dry_run_id;
    bool scoped = options->endpoint || options->tenant || options->all_tenants;
    bool shaped = options->select || options->reason || options->since || options->until ||
                  options->types.count > 0 || options->dry_run;
    int64_t number;

    if (options->withdraw && !options->cancel)
        return error_set(err, ERROR_INVALID, "--withdraw goes with --cancel");
    if (options->wait && options->detach)
        return error_set(err, ERROR_INVALID, "give --wait or --detach, not both");
    if (!id)
        return scoped ||
               error_set(err, ERROR_INVALID, "give --endpoint or --tenant, or --all-tenants");
    if (scoped || shaped || ids > 1) {
        return error_set(err, ERROR_INVALID,
                         "--follow, --cancel and --dry-run-id each take only a replay's id");
    }
    return id_parse(&number, "rpl", span_of(id)) ||
           error_set(err, ERROR_INVALID, "expected a replay's whole id, starting \"rpl_\"");
}

static int run(const void *arg)
{
    const struct options *options = arg;
    struct error err;

    if (check_usage(options, &err))
        return client_run(&options->client, replay_with, options);
    command_fail(&err);
    return EXIT_USAGE;
}

const struct command replay_command = {
    .name = "replay",
    .summary = "Send dead letters, missed events or waiting retries, in bulk.",
    .details = "It waits until all that was selected has been queued. What could not be repeated\n"
               "without breaking a guarantee is skipped. To look first:\n"
               "\n"
               "  hookd replay --tenant acme --since 2h --dry-run\n"
               "\n" CLIENT_EXIT_HELP,
    .flags = flags,
    .options_size = sizeof(struct options),
    .run = run,
};
