/* change.h: brings settings that were read again into a config that is in use. */
#pragma once

#include "config/settings.h"

/* Names of settings, with commas between them. Zeroed is empty. */
struct config_changes {
    struct buf applied;
    struct buf need_restart;
};

/* Whether both have HTTPS on. Only then can a certificate be replaced. */
bool config_keeps_https(const struct config *live, const struct config *fresh);

/* Exchanges the values of the reloadable settings, so freeing `fresh` frees the old ones. The other
 * fields of `live` stay where they are. */
void config_adopt(struct config *live, struct config *fresh, struct config_changes *changes);

void config_changes_free(struct config_changes *changes);
