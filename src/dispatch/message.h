/* message.h: the bytes that a receiver gets. */
#pragma once

#include "store/endpoint.h"
#include "store/payload.h"

void message_add_body(struct buf *body, const struct endpoint *endpoint,
                      const struct payload *payload);

/* Appends "name: value\n" lines for a request to `url`, which is one of the endpoint's own. All but
 * the signature: that comes last, over the very bytes that are sent. An endpoint with
 * `send_fingerprint` needs a payload that has been through a fingerprinter. */
void message_add_headers(struct buf *headers, const struct endpoint *endpoint,
                         const struct url *url, const struct payload *payload,
                         int64_t attempt_number);
