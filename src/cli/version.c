#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"

static int run(const void *options UNUSED)
{
    puts("hookd " HOOKD_VERSION);
    return EXIT_SUCCESS;
}

static const struct flag flags[] = {{0}};

const struct command version_command = {
    .name = "version",
    .summary = "Print the version, as --version does.",
    .flags = flags,
    .run = run,
};
