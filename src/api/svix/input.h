/* input.h: reads a request to Svix's API by tables of fields that have Svix's names. Like Svix, it
 * passes over names that it does not know. So whatever hookd cannot honour has a row that refuses
 * it. The values are kept as fields/field.h says. */
#pragma once

#include "base/clock.h"
#include "fields/field.h"
#include "http/request.h"

enum {
    SVIX_MAX_LIMIT = 250
};

/* `object` is validated JSON. A change needs no member, required or not. */
bool svix_read_object(json_t *values, const struct field *fields, struct span object,
                      enum field_use use, struct error *err) MUST_CHECK;

/* The parameters of most routes. */
extern const struct field svix_parameters[];

/* An empty value counts as none. "event_types" becomes a list, however it is written. */
bool svix_read_query(json_t *values, const struct field *fields, const struct http_request *http,
                     struct error *err) MUST_CHECK;

/* For a field's `check`. */
bool svix_check_uid(struct span text, struct error *err);
bool svix_check_metadata(struct span json, struct error *err);
bool svix_check_absent(struct span text, struct error *err);

#define AS_SVIX_RATE FIELD_INTEGER, .min = 1, .max = UINT16_MAX
#define AS_SVIX_METADATA FIELD_JSON, .max = FIELD_MAX_METADATA_SIZE, .check = svix_check_metadata
#define AS_SVIX_UNSUPPORTED FIELD_JSON, .check = svix_check_absent

/* The text of a member; absent for one that is missing or null. */
struct span svix_given_text(const json_t *values, const char *name);

/* Moves the member `older`, which is an earlier SDK's spelling, to `name`. Fails if both have
 * values, and they differ. */
bool svix_merge_spellings(json_t *values, const char *name, const char *older,
                          struct error *err) MUST_CHECK;

/* Refuses a "uid" that could be taken for an id with this prefix. */
bool svix_check_uid_prefix(const json_t *values, const char *prefix, struct error *err) MUST_CHECK;

/* Copies the member `from`, null too, as the member `to`. Says whether there was one. */
bool svix_copy(json_t *arguments, const char *to, const json_t *values, const char *from);

/* A duration's text, for a member that counts seconds. */
json_t *svix_seconds_new(const json_t *values, const char *name, json_int_t by_default);

/* `time` is a checked value, or NULL. */
usec svix_time_of(const json_t *time, usec by_default);
