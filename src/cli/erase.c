/* erase.c: `hookd erase`, which starts a tenant's erasure and follows it. */
#include <stdio.h>

#include "base/id.h"
#include "base/mem.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/progress.h"

#define POLL_GAP (250 * MILLISECOND)

struct options {
    const char *tenant, *follow;
    bool detach;
    struct client_options client;
};

static const struct flag flags[] = {
    {"--tenant", "TENANT", FLAG_TEXT, offsetof(struct options, tenant),
     .help = "Delete this tenant, and erase all that it has stored."},
    {"--detach", NULL, FLAG_SWITCH, offsetof(struct options, detach),
     .help = "Do not wait for it to finish."},
    {"--follow", "ID", FLAG_TEXT, offsetof(struct options, follow),
     .help = "Follow an erasure that has been started."},
    CLIENT_FLAGS(struct options, "Print the erasure as the API shows it."),
    {0},
};

/* A repeat would also erase a tenant that has taken the name meanwhile. */
static json_t *start(struct client *client, const char *tenant, struct error *err)
{
    char *escaped = client_escape(tenant);
    char *path = mem_printf("/v1/tenants/%s?erase=true", escaped);
    json_t *erasure = client_call(client, &(struct client_request){"DELETE", path}, err);

    if (!erasure && err->kind == ERROR_NOT_FOUND)
        error_set(err, ERROR_NOT_FOUND, "there is no such tenant");
    free(path);
    free(escaped);
    return erasure;
}

static json_t *ask(struct client *client, const char *id, struct error *err)
{
    char *path = mem_printf("/v1/erasures/%s", id);
    json_t *erasure =
        client_call(client, &(struct client_request){"GET", path, .repeatable = true}, err);

    free(path);
    return erasure;
}

static bool is_running(const json_t *erasure)
{
    return strcmp(client_text(erasure, "status"), "running") == 0;
}

/* Takes `erasure`, and gives it as it is in the end. */
static json_t *follow(struct client *client, json_t *erasure, struct error *err)
{
    fprintf(stderr, "Following %s, which goes on if this command is stopped.\n",
            client_text(erasure, "id"));
    while (is_running(erasure)) {
        const char *obstacle = client_text(erasure, "waiting_for");

        progress_show("Erased %lld events%s%s...", client_number(erasure, "events"),
                      obstacle[0] ? "; waiting for the " : "", obstacle);
        clock_sleep(POLL_GAP);

        json_t *later = ask(client, client_text(erasure, "id"), err);
        json_decref(erasure);
        erasure = later;
    }
    progress_clear();
    return erasure;
}

static int erase_with(struct client *client, const void *arg)
{
    const struct options *options = arg;
    struct error err;
    json_t *erasure =
        options->follow ? ask(client, options->follow, &err) : start(client, options->tenant, &err);

    if (is_running(erasure) && !options->detach)
        erasure = follow(client, erasure, &err);
    if (!erasure)
        return client_fail(&err);
    if (options->client.json) {
        client_print_json(erasure);
    } else {
        printf("Erasure %s is %s. Events erased: %lld.\n", client_text(erasure, "id"),
               client_text(erasure, "status"), client_number(erasure, "events"));
    }
    json_decref(erasure);
    return EXIT_SUCCESS;
}

static bool check_usage(const struct options *options, struct error *err)
{
    int64_t number;

    if (!options->tenant == !options->follow)
        return error_set(err, ERROR_INVALID, "give either --tenant or --follow");
    return options->tenant || id_parse(&number, "ers", span_of(options->follow)) ||
           error_set(err, ERROR_INVALID, "expected an erasure's whole id, starting \"ers_\"");
}

static int run(const void *arg)
{
    const struct options *options = arg;
    struct error err;

    if (check_usage(options, &err))
        return client_run(&options->client, erase_with, options);
    command_fail(&err);
    return EXIT_USAGE;
}

const struct command erase_command = {
    .name = "erase",
    .summary = "Delete a tenant, and erase all that it has stored.",
    .details =
        "This cannot be undone. It needs an admin key, and waits until the erasure is done.\n"
        "\n" CLIENT_EXIT_HELP,
    .flags = flags,
    .options_size = sizeof(struct options),
    .run = run,
};
