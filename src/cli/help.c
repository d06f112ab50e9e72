#include "cli/help.h"

#include "base/buf.h"

enum {
    LINE_WIDTH = 80,
    TERM_WIDTH = 24
};

/* Prints a term, and beside it a text that is folded to the line's width. */
static void print_entry(FILE *out, const char *term, const char *text)
{
    int column = fprintf(out, "  %s ", term);

    while (*text) {
        int length = (int)strcspn(text, " ");

        if (column > TERM_WIDTH && (term || column + 1 + length > LINE_WIDTH)) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s %.*s", MAX(TERM_WIDTH - column, 0), "", length, text);
        term = NULL;
        text += length;
        text += strspn(text, " ");
    }
    fputc('\n', out);
}

void help_describe_flag(struct buf *term, struct buf *text, const struct flag *flag)
{
    buf_add_text(term, flag->name);
    if (flag->value)
        buf_printf(term, " %s", flag->value);
    buf_add_text(text, flag->help);
    if (flag->type == FLAG_LIST && !flag_is_positional(flag))
        buf_add_text(text, " May be repeated.");
    if (flag->variable && flag->fallback)
        buf_printf(text, " Default: $%s, else %s.", flag->variable, flag->fallback);
    else if (flag->variable)
        buf_printf(text, " Default: $%s.", flag->variable);
    else if (flag->fallback)
        buf_printf(text, " Default: %s.", flag->fallback);
}

static void print_flag(FILE *out, const struct flag *flag)
{
    struct buf term = {0};
    struct buf text = {0};

    help_describe_flag(&term, &text, flag);
    print_entry(out, buf_text(&term), buf_text(&text));
    buf_free(&term);
    buf_free(&text);
}

static void print_synopsis(FILE *out, const struct flag *flags)
{
    fputs(" [OPTIONS]", out);
    for (const struct flag *flag = flags; flag->name; flag++) {
        const char *more = flag->type == FLAG_LIST ? "..." : "";

        if (flag_is_positional(flag))
            fprintf(out, flag->required ? " %s%s" : " [%s%s]", flag->name, more);
        else if (flag->required && flag->value)
            fprintf(out, " %s %s", flag->name, flag->value);
    }
}

static void print_subcommands(FILE *out, const struct command *group, const char *path)
{
    fputs("\nCommands:\n", out);
    for (const struct command *const *each = group->subcommands; *each; each++)
        print_entry(out, (*each)->name, (*each)->summary);
    fprintf(out, "\n'%s help COMMAND' says more about each.\n", path);
}

static void print_flags(FILE *out, const struct flag *flags)
{
    fputs("\nOptions:\n", out);
    for (const struct flag *flag = flags; flag->name; flag++)
        print_flag(out, flag);
    print_entry(out, "-h, --help", "Print this help.");
}

void help_print(FILE *out, const struct command *command, const char *path)
{
    fprintf(out, "Usage: %s", path);
    if (command->subcommands)
        fputs(" COMMAND", out);
    else
        print_synopsis(out, command->flags);
    fprintf(out, "\n\n%s\n", command->summary);
    if (command->details)
        fprintf(out, "\n%s\n", command->details);
    if (command->subcommands)
        print_subcommands(out, command, path);
    else
        print_flags(out, command->flags);
}
