/* help.h: writes a command's help from its declaration. */
#pragma once

#include <stdio.h>

#include "base/buf.h"
#include "cli/command.h"

/* `path` is how the command is called, such as "hookd keys create". */
void help_print(FILE *out, const struct command *command, const char *path);

/* Appends how the flag is written to `term`, and what it means to `text`. */
void help_describe_flag(struct buf *term, struct buf *text, const struct flag *flag);
