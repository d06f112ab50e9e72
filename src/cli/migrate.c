#include "cli/commands.h"
#include "cli/configure.h"
#include "cli/daemon.h"

struct options {
    const char *config;
};

static int run(const void *arg)
{
    const struct options *options = arg;

    return configure_and_run(options->config, daemon_migrate);
}

static const struct flag flags[] = {CONFIG_FLAG(struct options), {0}};

const struct command migrate_command = {
    .name = "migrate",
    .summary = "Bring the database's schema up to date, and exit.",
    .details = "It is safe to run again, and while daemons are starting.",
    .flags = flags,
    .options_size = sizeof(struct options),
    .run = run,
};
