/* crypto.h: what the users of OpenSSL share. */
#pragma once

#include "base/buf.h"

/* For calls that fail only when memory runs out or OpenSSL is broken: aborts unless `result` is
 * positive, since going on would send or store something wrong. */
void crypto_check(int result);

/* Wipes a buffer that held a secret, then frees it. */
void crypto_free_buf(struct buf *buf);
