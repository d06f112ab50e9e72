/* lane_health.h: gets an endpoint's changed health into the database.
 *
 * The owner stores all of it, in a round, and so under the shard's lock. A daemon that has lost
 * the lock must not overwrite the new owner's view, and sends news with its results instead. */
#pragma once

#include "dispatch/lane.h"

/* `error` describes a failure, and may be NULL. */
void lane_health_changed(struct lane *lane, const struct health *before, const char *error);

/* Adds the storing of changed health to a round. True if that is all of it. */
bool lanes_add_save(struct dispatcher *dispatcher, struct db_call *call);

/* That round has committed. */
void lanes_saved(struct dispatcher *dispatcher);

/* The locks are gone. */
void lanes_pass_on_unsaved(struct dispatcher *dispatcher);
