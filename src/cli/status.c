/* status.c: `hookd status`, the queue's health and what it all takes on disk. */
#include <stdio.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/progress.h"

struct options {
    struct client_options client;
};

static const struct flag flags[] = {
    CLIENT_FLAGS(struct options, "Print the status as the API shows it."),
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

static const struct line {
    const char *label;
    const char *group; /* NULL for the top level */
    const char *name;
    void (*print)(double value);
} lines[] = {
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
};

static void describe(const json_t *status)
{
    for (const struct line *line = lines; line < lines + COUNT_OF(lines); line++) {
        const json_t *group = line->group ? json_object_get(status, line->group) : status;

        printf("%-22s", line->label);
        line->print(json_number_value(json_object_get(group, line->name)));
        putchar('\n');
    }
    if (json_is_true(json_object_get(json_object_get(status, "queue"), "estimated")))
        puts("With more than 100,000 deliveries, their counts are estimates.");
}

static int show(struct client *client, const void *arg)
{
    const struct options *options = arg;
    struct error err;
    json_t *status = client_call(
        client, &(struct client_request){"GET", "/v1/status", .repeatable = true}, &err);

    if (!status)
        return client_fail(&err);
    progress_clear();
    if (options->client.json)
        client_print_json(status);
    else
        describe(status);
    json_decref(status);
    return EXIT_SUCCESS;
}

static int run(const void *options)
{
    return client_run(&((const struct options *)options)->client, show, options);
}

const struct command status_command = {
    .name = "status",
    .summary = "Show the health of the queue, and disk use.",
    .details = "It needs an admin or read key that has no tenant.\n"
               "\n" CLIENT_EXIT_HELP,
    .flags = flags,
    .options_size = sizeof(struct options),
    .run = run,
};
