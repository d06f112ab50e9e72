#include "api/tenants.h"

const struct field tenant_fields[] = {
    {"name", FIELD_TEXT, .max = FIELD_MAX_NAME_SIZE},
    {"email", FIELD_EMAIL},
    {"metadata", FIELD_JSON, .max = METADATA_MAX_SIZE, .check = field_check_is_object},
    {0},
};
