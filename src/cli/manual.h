/* manual.h: the manual page, hookd(1), written from the tree of commands. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

void manual_print(FILE *out, const struct command *root);
