#include "cli/manual.h"

#include "base/mem.h"
#include "cli/help.h"

static const char opening[] = ".TH HOOKD 1 \"\" \"hookd " HOOKD_VERSION "\"\n"
                              ".nh\n.ad l\n"
                              ".SH NAME\n"
                              "hookd \\- webhook delivery daemon\n"
                              ".SH SYNOPSIS\n"
                              ".B hookd\n.I COMMAND\n.RI [ OPTIONS ]\n"
                              ".SH DESCRIPTION\n";

static const char closing[] =
    ".SH SIGNALS\n"
    ".TP\n.BR SIGTERM \", \" SIGINT\n"
    "The daemon records what is in flight, and exits. A second SIGINT ends it at once.\n"
    ".TP\n.B SIGHUP\n"
    "Makes\n.B hookd serve\nread its settings and certificates again. If any is bad, all the old "
    "ones stay.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.BI HOOKD_ NAME\n"
    "Any setting, in capitals. It wins over the file.\n"
    ".B hookd check\\-config \\-\\-reference\nlists the settings.\n"
    ".SH FILES\n"
    ".TP\n.I /etc/hookd/hookd.conf\nThe settings of the packaged service.\n"
    ".TP\n.I /usr/share/doc/hookd/\nThe full manual, and alert rules for Prometheus.\n"
    ".SH EXIT STATUS\n"
    "0 for success, 1 for a failure and 2 for a wrong command line, unless a command says "
    "otherwise.\n";

/* Prints plain text, so that roff finds no request or escape in it, and ends the line. */
static void print_text(FILE *out, const char *text)
{
    for (const char *c = text; *c; c++) {
        if ((c == text || c[-1] == '\n') && *c == '.')
            fputs("\\&", out);
        if (*c == '\\')
            fputs("\\e", out);
        else if (*c == '-')
            fputs("\\-", out);
        else if (*c == '\'')
            fputs("\\(aq", out);
        else
            fputc(*c, out);
    }
    fputc('\n', out);
}

static void print_flag(FILE *out, const struct flag *flag)
{
    struct buf term = {0};
    struct buf text = {0};

    help_describe_flag(&term, &text, flag);
    fputs(".TP\n.B\n", out);
    print_text(out, buf_text(&term));
    print_text(out, buf_text(&text));
    buf_free(&term);
    buf_free(&text);
}

static void print_command(FILE *out, const struct command *command, const char *path)
{
    fputs(".SS\n", out);
    print_text(out, path);
    print_text(out, command->summary);
    if (command->details) {
        fputs(".PP\n", out);
        print_text(out, command->details);
    }
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        print_flag(out, flag);
}

/* NOLINTNEXTLINE(misc-no-recursion): the tree is a constant, two levels deep. */
static void print_group(FILE *out, const struct command *group, const char *path)
{
    for (const struct command *const *each = group->subcommands; each && *each; each++) {
        char *longer = mem_printf("%s %s", path, (*each)->name);

        print_command(out, *each, longer);
        print_group(out, *each, longer);
        free(longer);
    }
}

void manual_print(FILE *out, const struct command *root)
{
    fputs(opening, out);
    print_text(out, root->summary);
    fputs(".SH COMMANDS\n", out);
    print_group(out, root, root->name);
    fputs(closing, out);
}
