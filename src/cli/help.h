/* help.h: writes a command's help from its declaration. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* `path` is how the command is called, such as "hookd keys create". */
void help_print(FILE *out, const struct command *command, const char *path);
