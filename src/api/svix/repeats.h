/* repeats.h: the header Idempotency-Key, on every POST but a message's. A success is given again to
 * whoever repeats the key with the same token and URL. The body is not compared. */
#pragma once

#include "api/svix/exchange.h"

/* Empty for none. */
struct span svix_idempotency_key(const struct svix_exchange *x);

/* Gives an earlier request's answer, or else goes on with svix_look_up(), and keeps the answer. */
void svix_answer_once(struct svix_exchange *x);
