/* payload.h: events that look like orders, and compress about as badly. The same on every run. */
#pragma once

#include "base/buf.h"
#include "base/clock.h"

#define PAYLOAD_MIN_SIZE 128
#define PAYLOAD_VARIANTS 251

struct payloads {
    struct buf tails[PAYLOAD_VARIANTS]; /* what follows the stamp, made ahead of the run */
};

/* Each payload will be exactly `size` bytes long. */
void payloads_init(struct payloads *payloads, size_t size);
void payloads_free(struct payloads *payloads);

/* Appends one JSON object, stamped with the sequence number and the time. */
void payloads_add(const struct payloads *payloads, struct buf *out, uint32_t sequence, usec time);

/* Scatters numbers, and never gives the same result for two of them. */
uint64_t payload_scramble(uint64_t number);
