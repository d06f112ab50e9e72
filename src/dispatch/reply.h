/* reply.h: from what a receiver answered to what is recorded. Whatever its bytes, they can be
 * stored. */
#pragma once

#include "dispatch/attempt.h"
#include "net/net.h"
#include "store/result.h"

struct result *reply_to_attempt(const struct lease *lease, const struct net_reply *reply);
struct result *reply_to_lookup(const struct lease *lease, const struct net_reply *reply);
