#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/configure.h"
#include "config/reference.h"

struct options {
    const char *config;
    bool reference;
};

static int print_reference(void)
{
    struct buf page = {0};

    reference_write(&page);
    fputs(buf_text(&page), stdout);
    buf_free(&page);
    return EXIT_SUCCESS;
}

static int check(const char *file)
{
    const struct config_sources sources = {.environment = environ, .file = file};
    struct config config;
    struct config_report report;
    bool ok = config_load(&config, &report, &sources);

    for (size_t i = 0; ok && i < SETTING_COUNT; i++)
        printf("%-21s = %-24s # %s\n", settings[i].name, report.origins[i].shown,
               report.origins[i].place);
    fflush(stdout);
    configure_complain(&report);
    config_report_free(&report);
    config_free(&config);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(const void *arg)
{
    const struct options *options = arg;

    return options->reference ? print_reference() : check(options->config);
}

static const struct flag flags[] = {
    CONFIG_FLAG(struct options),
    {.name = "--reference",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct options, reference),
     .help = "Print the manual of every setting instead, as Markdown."},
    {0},
};

const struct command check_config_command = {
    .name = "check-config",
    .summary = "Check the settings, and print each with its source.",
    .details = "Secrets are masked, and nothing is connected to. Faults go to standard error,\n"
               "and make the exit status 1.",
    .flags = flags,
    .options_size = sizeof(struct options),
    .run = run,
};
