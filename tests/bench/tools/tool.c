#include "tool.h"

#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/span.h"

static void set_option(const struct tool_option *option, const char *value)
{
    char *end;

    if (option->text) {
        *option->text = value;
        return;
    }
    *option->number = strtoll(value, &end, 10);
    if (end == value || *end || *option->number < option->min || *option->number > option->max)
        errx(EXIT_FAILURE, "%s must be a number from %" PRId64 " to %" PRId64 ", not \"%s\"",
             option->name, option->min, option->max, value);
}

static void read_argument(const char *argument, const struct tool_option *options, size_t count)
{
    struct span name = {argument, strcspn(argument, "=")};

    for (size_t i = 0; i < count; i++) {
        if (span_is(name, options[i].name) && argument[name.size] == '=') {
            set_option(&options[i], argument + name.size + 1);
            return;
        }
    }
    errx(EXIT_FAILURE, "unknown argument \"%s\"; scripts/bench runs this program", argument);
}

void tool_start(int argc, char **argv, const struct tool_option *options, size_t count)
{
    struct rlimit descriptors;

    for (int i = 1; i < argc; i++)
        read_argument(argv[i], options, count);
    if (getrlimit(RLIMIT_NOFILE, &descriptors) != 0)
        err(EXIT_FAILURE, "reading the descriptor limit");
    descriptors.rlim_cur = descriptors.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &descriptors) != 0)
        err(EXIT_FAILURE, "raising the descriptor limit");
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}
