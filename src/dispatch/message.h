/* message.h: the bytes that a receiver gets. */
#pragma once

#include "store/endpoint.h"

/* An event, borrowed from the row that it was read from. */
struct payload {
    struct uuid event_id;
    const char *type;
    usec timestamp;
    const char *idempotency_key;
    struct span data;       /* absent once erased */
    const char *key_fields; /* a JSON array, or NULL */
};

/* Reads a row of sql_events_load. */
struct payload payload_read(struct db_rows *row);

void message_add_body(struct buf *body, const struct endpoint *endpoint,
                      const struct payload *payload);

/* Appends "name: value\n" lines for a request to `url`, which is one of the endpoint's own. All but
 * the signature: that comes last, over the very bytes that are sent. */
void message_add_headers(struct buf *headers, const struct endpoint *endpoint,
                         const struct url *url, const struct payload *payload,
                         int64_t attempt_number);
