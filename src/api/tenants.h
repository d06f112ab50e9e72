/* tenants.h: the operator's customers. */
#pragma once

#include "api/field.h"

enum {
    METADATA_MAX_SIZE = 16 * KIB
};

extern const struct field tenant_fields[];
