#include <stdlib.h>

#include "cli/commands.h"
#include "cli/configure.h"
#include "cli/daemon.h"

struct options {
    const char *config;
};

static int run(const void *arg)
{
    const struct options *options = arg;
    struct config config;

    if (!configure(&config, (struct config_sources){.file = options->config}))
        return EXIT_FAILURE;

    int status = daemon_migrate(&config);

    config_free(&config);
    return status;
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
