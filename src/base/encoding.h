/* encoding.h: base64, hex and percent-encoding. A function that takes a buffer appends to it,
 * unless it fails. */
#pragma once

#include "base/buf.h"

void base64_encode(struct buf *out, struct span bytes);

/* The URL-safe alphabet, unpadded. */
void base64url_encode(struct buf *out, struct span bytes);

/* Takes either alphabet, padded or not, and nothing else. */
bool base64_decode(struct buf *out, struct span text) MUST_CHECK;

/* Lower case. */
void hex_encode(struct buf *out, struct span bytes);

/* Writes 2 * size digits in lower case, and a NUL. Returns the place of that NUL. */
char *hex_write(char *out, const void *bytes, size_t size);

/* Appends the SHA-256 of `bytes` in hex. */
void hex_encode_sha256(struct buf *out, struct span bytes);

/* Takes either case. */
bool hex_decode(struct buf *out, struct span text) MUST_CHECK;

/* Writes all but letters, digits and "-._~" as %XX, so that the bytes can be any part of a URL. */
void percent_encode(struct buf *out, struct span bytes);
