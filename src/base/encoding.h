/* encoding.h: base64 and hex. Each function appends to `out`; a failed decode appends nothing. */
#pragma once

#include "base/buf.h"

void base64_encode(struct buf *out, struct span bytes);

/* The URL-safe alphabet, unpadded. */
void base64url_encode(struct buf *out, struct span bytes);

/* Takes either alphabet, padded or not, and nothing else. */
bool base64_decode(struct buf *out, struct span text) MUST_CHECK;

/* Lower case. */
void hex_encode(struct buf *out, struct span bytes);

/* Takes either case. */
bool hex_decode(struct buf *out, struct span text) MUST_CHECK;
