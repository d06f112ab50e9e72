/* replay.c: `hookd replay`, which starts a bulk replay and follows it. */
#include <stdio.h>

#include "base/id.h"
#include "base/mem.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/progress.h"

#define POLL_GAP (250 * MILLISECOND)

struct options {
    const char *endpoint, *tenant, *select, *since, *until;
    struct flag_list types;
    bool dry_run, detach;
    const char *follow, *cancel;
    struct client_options client;
};

static const struct flag flags[] = {
    {"--endpoint", "ID", FLAG_TEXT, offsetof(struct options, endpoint),
     .help = "Replay to this endpoint."},
    {"--tenant", "TENANT", FLAG_TEXT, offsetof(struct options, tenant),
     .help = "Replay to all of this tenant's endpoints."},
    {"--select", "WHAT", FLAG_TEXT, offsetof(struct options, select),
     .help = "dead, missed, undelivered (both, and the default) or all."},
    {"--since", "TIME", FLAG_TEXT, offsetof(struct options, since),
     .help = "Only events accepted since this RFC 3339 time, or this long ago, such as 2h."},
    {"--until", "TIME", FLAG_TEXT, offsetof(struct options, until),
     .help = "Only events accepted before this."},
    {"--type", "TYPE", FLAG_LIST, offsetof(struct options, types),
     .help = "Only events of this type, or of a pattern such as 'order.*'."},
    {"--dry-run", NULL, FLAG_SWITCH, offsetof(struct options, dry_run),
     .help = "Send nothing; count by verdict."},
    {"--detach", NULL, FLAG_SWITCH, offsetof(struct options, detach),
     .help = "Do not wait for it to finish."},
    {"--follow", "ID", FLAG_TEXT, offsetof(struct options, follow),
     .help = "Follow a replay that has been started."},
    {"--cancel", "ID", FLAG_TEXT, offsetof(struct options, cancel), .help = "Stop a replay."},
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

static void add_time(struct buf *body, const char *name, const char *value)
{
    struct error err;
    usec ago;

    if (value && duration_parse(&ago, span_of(value), &err))
        add_text(body, name, timestamp_format_exact(clock_wall() - ago).text);
    else
        add_text(body, name, value);
}

static json_t *start(struct client *client, const struct options *options, struct error *err)
{
    struct buf body = {0};

    buf_printf(&body, "{\"dry_run\":%s", options->dry_run ? "true" : "false");
    add_text(&body, "endpoint_id", options->endpoint);
    add_text(&body, "tenant", options->tenant);
    add_text(&body, "select", options->select);
    add_time(&body, "since", options->since);
    add_time(&body, "until", options->until);
    for (size_t i = 0; i < options->types.count; i++) {
        buf_add_text(&body, i == 0 ? ",\"types\":[" : ",");
        text_add_json(&body, span_of(options->types.items[i]));
    }
    buf_add_text(&body, options->types.count > 0 ? "]}" : "}");

    json_t *replay = client_call(
        client, &(struct client_request){"POST", "/v1/replays", buf_span(&body), options->dry_run},
        err);
    buf_free(&body);
    return replay;
}

static json_t *ask(struct client *client, const char *method, const char *id, struct error *err)
{
    char *path = mem_printf("/v1/replays/%s", id);
    json_t *replay =
        client_call(client, &(struct client_request){method, path, .repeatable = true}, err);

    free(path);
    return replay;
}

static const char *text_of(const json_t *replay, const char *name)
{
    const char *text = json_string_value(json_object_get(replay, name));

    return text ? text : "";
}

static bool has_status(const json_t *replay, const char *status)
{
    return strcmp(text_of(replay, "status"), status) == 0;
}

static void show_progress(const json_t *replay)
{
    if (json_is_true(json_object_get(replay, "counting"))) {
        progress_show("Counting: %lld...", client_number(replay, "total"));
    } else {
        progress_show("Queued %lld and skipped %lld of %lld...", client_number(replay, "queued"),
                      client_number(replay, "skipped"), client_number(replay, "total"));
    }
}

/* Takes `replay`, and gives it as it is in the end. */
static json_t *follow(struct client *client, json_t *replay, struct error *err)
{
    while (has_status(replay, "running")) {
        show_progress(replay);
        client_sleep(POLL_GAP);

        json_t *later = ask(client, "GET", text_of(replay, "id"), err);
        json_decref(replay);
        replay = later;
    }
    progress_clear();
    return replay;
}

static void describe(const json_t *replay)
{
    const json_t *verdicts = json_object_get(replay, "verdicts");

    printf("%s %s is %s: %lld selected", json_is_object(verdicts) ? "Dry run" : "Replay",
           text_of(replay, "id"), text_of(replay, "status"), client_number(replay, "total"));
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
}

static int replay_with(struct client *client, const void *arg)
{
    const struct options *options = arg;
    struct error err;
    json_t *replay = options->cancel   ? ask(client, "DELETE", options->cancel, &err)
                     : options->follow ? ask(client, "GET", options->follow, &err)
                                       : start(client, options, &err);

    if (has_status(replay, "running") && !options->detach) {
        fprintf(stderr, "Following %s, which goes on if this command is stopped.\n",
                text_of(replay, "id"));
        replay = follow(client, replay, &err);
    }
    if (!replay)
        return client_fail(&err);
    if (options->client.json)
        client_print_json(replay);
    else
        describe(replay);

    bool cut_short = has_status(replay, "cancelled") && !options->cancel;
    json_decref(replay);
    return cut_short ? EXIT_FAILURE : EXIT_SUCCESS;
}

static bool check_usage(const struct options *options, struct error *err)
{
    const char *id = options->follow ? options->follow : options->cancel;
    bool scoped = options->endpoint || options->tenant;
    bool shaped = options->select || options->since || options->until || options->types.count > 0 ||
                  options->dry_run;
    int64_t number;

    if (!id)
        return scoped || error_set(err, ERROR_INVALID, "give --endpoint or --tenant");
    if (scoped || shaped || (options->follow && options->cancel))
        return error_set(err, ERROR_INVALID, "--follow and --cancel each take only a replay's id");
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
    .summary = "Send dead letters or missed events again, in bulk.",
    .details = "It waits until all that was selected has been queued. What could not be repeated\n"
               "without breaking a guarantee is skipped. To look first:\n"
               "\n"
               "  hookd replay --tenant acme --since 2h --dry-run\n"
               "\n" CLIENT_EXIT_HELP,
    .flags = flags,
    .options_size = sizeof(struct options),
    .run = run,
};
