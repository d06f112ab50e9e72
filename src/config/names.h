/* names.h: which setting a name in a file or in the environment means. */
#pragma once

#include "config/settings.h"

#define VARIABLE_PREFIX "HOOKD_"

struct name_match {
    const struct setting *setting;
    bool is_file; /* spelled NAME_file */
    bool exact;   /* else this is only the nearest valid name... */
    bool close;   /* ...and perhaps near enough to be what was meant */
};

/* Ignores letter case, and takes "-" for "_". */
struct name_match name_match(struct span name);

/* Appends the valid name, as a file or as the environment spells it. */
void name_add(struct buf *out, struct name_match match, bool as_variable);

/* Whether an unknown name may be quoted: a secret that strayed onto its own line may not. */
bool name_is_harmless(struct span name);

/* Whether a variable, less its prefix, is for something other than settings. */
bool name_is_reserved(struct span name);
