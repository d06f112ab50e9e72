/* event.h: the fields of an event, as a publisher gives them. The API checks each published event
 * against this table. */
#pragma once

#include "fields/field.h"

/* The tenant whose events are hookd's own alerts. */
#define RESERVED_TENANT "hookd"

enum {
    EVENT_MAX_CHANNELS = 100
};

extern const struct field event_fields[];

/* Those, and the further ones that a message of Svix's API has. */
extern const struct field event_message_fields[];

#define AS_TAGS FIELD_NAME, .max_items = 100, .may_be_empty = true

/* Accepts a media type, with any parameters. */
bool event_check_content_type(struct span text, struct error *err);
