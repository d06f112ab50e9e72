#include "cli/commands.h"
#include "cli/configure.h"
#include "cli/daemon.h"

struct options {
    const char *config;
};

static int serve(const struct config *config)
{
    return daemon_run(config, &(struct daemon_hooks){0});
}

static int run(const void *arg)
{
    const struct options *options = arg;

    return configure_and_run(options->config, serve);
}

static const struct flag flags[] = {CONFIG_FLAG(struct options), {0}};

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the daemon.",
    .details = "It applies pending migrations first, unless auto_migrate is off, and runs until\n"
               "SIGTERM or SIGINT. 'hookd check-config --reference' lists the settings.",
    .flags = flags,
    .options_size = sizeof(struct options),
    .run = run,
};
