/* tool.h: how the generator and the receiver start. Any fault ends the process with a message. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* An argument `name=value`: a number from `min` to `max`, or else a text. */
struct tool_option {
    const char *name;
    int64_t *number;
    int64_t min, max;
    const char **text;
};

/* Reads the arguments, takes every descriptor allowed, and arranges to die with the parent. */
void tool_start(int argc, char **argv, const struct tool_option *options, size_t count);
