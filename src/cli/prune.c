#include "store/prune.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/quantity.h"
#include "base/timestamp.h"
#include "cli/commands.h"
#include "cli/configure.h"
#include "db/schema.h"

struct options {
    const char *config;
    const char *before;
};

static bool read_before(struct prune_options *options, const char *text, struct error *err)
{
    struct span given = span_trim(span_of(text));
    char midnight[32];

    if (!memchr(given.data, '-', given.size))
        return duration_parse(&options->age, given, err);
    if (given.size == strlen("2026-01-02")) {
        snprintf(midnight, sizeof midnight, "%.10sT00:00:00Z", given.data);
        given = span_of(midnight);
    }
    return timestamp_parse(&options->before, given, err);
}

static void print_report(const struct prune_report *report)
{
    const int64_t *counts = report->counts;

    printf("History before %s\n", timestamp_format(report->before).text);
    printf("  whole days dropped:         %" PRId64 " (%.1f MiB freed)\n", counts[PRUNE_DAYS],
           (double)report->bytes / (double)MIB);
    printf("  other events deleted:       %" PRId64 "%s\n", counts[PRUNE_EVENTS],
           counts[PRUNE_EVENTS] > 0 ? " (their space is reused, or freed with their day)" : "");
    printf("  deleted endpoints removed:  %" PRId64 " (and %" PRId64 " dead letters of such)\n",
           counts[PRUNE_ENDPOINTS], counts[PRUNE_DEAD_LETTERS]);
    puts("Events with a waiting delivery, a dead letter or an unknown outcome are kept.");
}

static int prune_database(const struct config *config, const struct prune_options *options)
{
    struct prune_report report = {0};
    struct error err;
    PGconn *connection = db_connect(config->database_url, "prune", &err);
    bool ok = connection && db_migrate(connection, false, &err) &&
              prune(&report, connection, options, &err);

    PQfinish(connection);
    if (ok || report.before)
        print_report(&report);
    return ok ? EXIT_SUCCESS : command_fail(&err);
}

static int run(const void *arg)
{
    const struct options *options = arg;
    struct prune_options wanted = {
        .before = NEVER, .age = NEVER, .dead_letter_age = NEVER, .key_age = NEVER, .urgent = true};
    struct config config;
    struct error err;

    if (!read_before(&wanted, options->before, &err)) {
        error_wrap(&err,
                   "--before takes a time such as 2026-01-02T03:04:05Z, or an age such as 7d");
        command_fail(&err);
        return EXIT_USAGE;
    }
    if (!configure(&config, (struct config_sources){.file = options->config}))
        return EXIT_FAILURE;

    int status = prune_database(&config, &wanted);
    config_free(&config);
    return status;
}

static const struct flag flags[] = {
    {.name = "--before",
     .value = "TIME",
     .offset = offsetof(struct options, before),
     .required = true,
     .help = "A time, a date (its start in UTC), or an age such as 7d."},
    CONFIG_FLAG(struct options),
    {0}};

const struct command prune_command = {
    .name = "prune",
    .summary = "Remove old events, deliveries and attempts now.",
    .details = "Events with a waiting delivery, a dead letter or an unknown outcome are kept.\n"
               "Whole days (in UTC) free their disk space at once. Daemons may keep running.",
    .flags = flags,
    .options_size = sizeof(struct options),
    .run = run,
};
