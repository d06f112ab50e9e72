/* access.h: who is calling, what they may do, and whose data they see. */
#pragma once

#include "base/error.h"

#define RESERVED_TENANT "hookd"

struct call;

/* A route needs one of these, and a caller has a set of them. */
enum permission {
    PERMIT_ANYONE = 0,
    PERMIT_READ = 1 << 0,
    PERMIT_PUBLISH = 1 << 1,
    PERMIT_MANAGE = 1 << 2, /* endpoints, their secrets and their deliveries */
    PERMIT_ADMIN = 1 << 3,
};

struct principal {
    unsigned permissions;
    const char *scope; /* as hookd.visible() takes it */
};

/* Finds the caller, and checks them against the route. */
bool access_admit(struct call *call, struct error *err) MUST_CHECK;
