/* status.c: `hookd status`, the queue's health, what it takes on disk, and who is late. */
#include <stdio.h>

#include "base/mem.h"
#include "base/parsed.h"
#include "base/timestamp.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/progress.h"

enum {
    MOST_NAMED = 10 /* endpoints */
};

struct options {
    const char *tenant;
    struct client_options client;
};

static const struct flag flags[] = {
    {"--tenant", "TENANT", FLAG_TEXT, offsetof(struct options, tenant),
     .help = "Show only this tenant's deliveries and endpoints."},
    CLIENT_FLAGS(struct options, "Print the status as the API shows it, with `worst_endpoints`."),
    {0},
};

static void print_count(double count)
{
    printf("%.0f", count);
}

static void print_age(double seconds)
{
    if (seconds < 120)
        printf("%.1fs", seconds);
    else if (seconds < 7200)
        printf("%.0fm", seconds / 60);
    else
        printf("%.1fh", seconds / 3600);
}

static void print_size(double size)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;

    for (size /= 1024; size >= 1024 && unit < COUNT_OF(units) - 1; unit++)
        size /= 1024;
    printf("%.1f %s", size, units[unit]);
}

struct line {
    const char *label;
    const char *group; /* NULL for the top level */
    const char *name;
    void (*print)(double value);
};

static const struct line status_lines[] = {
    {"Daemons", NULL, "daemons", print_count},
    {"Waiting deliveries", "queue", "waiting", print_count},
    {"  due now", "queue", "due", print_count},
    {"  longest overdue", "queue", "oldest_due_seconds", print_age},
    {"In flight", "queue", "in_flight", print_count},
    {"Need reconciliation", "queue", "needs_reconciliation", print_count},
    {"Dead letters", "queue", "dead_letters", print_count},
    {"Active endpoints", "endpoints", "active", print_count},
    {"  failing", "endpoints", "failing", print_count},
    {"  breaker open", "endpoints", "breaker_open", print_count},
    {"Paused endpoints", "endpoints", "paused", print_count},
    {"Disabled endpoints", "endpoints", "disabled", print_count},
    {"Disk", "disk", "total_bytes", print_size},
    {"  events", "disk", "events_bytes", print_size},
    {"  attempts", "disk", "attempts_bytes", print_size},
    {"  closed deliveries", "disk", "deliveries_bytes", print_size},
    {"  queue", "disk", "queue_bytes", print_size},
    {0},
};

static const struct line tenant_lines[] = {
    {"Unfinished deliveries", "backlog", "count", print_count},
    {"Need reconciliation", NULL, "needs_reconciliation", print_count},
    {"Dead letters", NULL, "dead_letters", print_count},
    {"Unhealthy endpoints", "endpoints", "unhealthy", print_count},
    {"Paused endpoints", "endpoints", "paused", print_count},
    {"Disabled endpoints", "endpoints", "disabled", print_count},
    {0},
};

static void print_lines(const json_t *status, const struct line *lines)
{
    for (const struct line *line = lines; line->label; line++) {
        const json_t *group = line->group ? json_object_get(status, line->group) : status;

        printf("%-21s ", line->label);
        line->print(json_number_value(json_object_get(group, line->name)));
        putchar('\n');
    }
}

static const char *text_of(const json_t *object, const char *name)
{
    const char *text = parsed_text(object, name);

    return text ? text : "-";
}

static void describe_archive(const json_t *status)
{
    static const struct line lines[] = {
        {"Archive behind by", "archive", "behind_seconds", print_age},
        {0},
    };
    const json_t *archive = json_object_get(status, "archive");

    if (!json_is_true(json_object_get(archive, "in_use")))
        return;
    print_lines(status, lines);
    if (json_is_string(json_object_get(archive, "error")))
        printf("%-21s %s\n", "  last error", text_of(archive, "error"));
}

static void describe(const json_t *status, const struct line *lines)
{
    print_lines(status, lines);
    describe_archive(status);
    if (json_is_true(json_object_get(json_object_get(status, "queue"), "estimated")))
        puts("With more than 100,000 deliveries, their counts are estimates.");
}

static void describe_endpoint(const json_t *endpoint)
{
    const json_t *waiting = json_object_get(endpoint, "waiting");
    struct error err;
    usec due_at;

    printf("  %s  %-12s  %lld waiting", text_of(endpoint, "id"), text_of(waiting, "reason"),
           client_number(waiting, "count"));
    if (timestamp_parse(&due_at, span_of(text_of(waiting, "oldest_due_at")), &err)) {
        usec overdue = clock_wall() - due_at;

        fputs(overdue >= 0 ? ", overdue by " : ", next in ", stdout);
        print_age((double)llabs(overdue) / SECOND);
    }
    printf(", tenant %s\n", text_of(endpoint, "tenant"));
}

static void describe_worst(const json_t *worst)
{
    if (json_array_size(worst) > 0)
        puts("\nFurthest behind");
    for (size_t i = 0; i < json_array_size(worst); i++)
        describe_endpoint(json_array_get(worst, i));
}

/* Frees `path`. */
static json_t *get(struct client *client, char *path, struct error *err)
{
    json_t *answer =
        client_call(client, &(struct client_request){"GET", path, .repeatable = true}, err);

    free(path);
    return answer;
}

/* Those of the endpoints furthest behind for which something waits. `tenant` is escaped, or NULL.
 */
static json_t *get_worst(struct client *client, const char *tenant, struct error *err)
{
    json_t *page = get(client,
                       mem_printf("/v1/endpoints?order=lag&limit=%d%s%s", MOST_NAMED,
                                  tenant ? "&tenant=" : "", tenant ? tenant : ""),
                       err);

    /* A daemon of version 0.1.0 knows no order by lag, but its status is worth showing. */
    if (!page && strcmp(err->code, "unknown_parameter") != 0)
        return NULL;

    json_t *worst = mem_check(json_array());
    json_t *endpoint;
    size_t i;

    json_array_foreach (json_object_get(page, "data"), i, endpoint) {
        if (client_number(json_object_get(endpoint, "waiting"), "count") > 0)
            json_array_append(worst, endpoint);
    }
    json_decref(page);
    return worst;
}

static int show(struct client *client, const void *arg)
{
    const struct options *options = arg;
    char *tenant = options->tenant ? client_escape(options->tenant) : NULL;
    struct error err;
    json_t *status =
        get(client, tenant ? mem_printf("/v1/stats?tenant=%s", tenant) : mem_strdup("/v1/status"),
            &err);
    json_t *worst = status ? get_worst(client, tenant, &err) : NULL;

    free(tenant);
    if (!worst) {
        json_decref(status);
        return client_fail(&err);
    }
    progress_clear();
    json_object_set_new(status, "worst_endpoints", worst);
    if (options->client.json) {
        client_print_json(status);
    } else {
        describe(status, options->tenant ? tenant_lines : status_lines);
        describe_worst(worst);
    }
    json_decref(status);
    return EXIT_SUCCESS;
}

static int run(const void *options)
{
    return client_run(&((const struct options *)options)->client, show, options);
}

const struct command status_command = {
    .name = "status",
    .summary = "Show the health of the queue, disk use, and which endpoints are late and why.",
    .details = "It needs an admin or read key that has no tenant, or with --tenant any key that\n"
               "may read that tenant.\n"
               "\n" CLIENT_EXIT_HELP,
    .flags = flags,
    .options_size = sizeof(struct options),
    .run = run,
};
