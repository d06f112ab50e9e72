#include "ops/endpoint_rules/edit.h"

json_t *edit_outcome(const struct endpoint_edit *edit, const char *column)
{
    json_t *value = json_object_get(edit->changes, column);

    if (!value)
        value = json_object_get(edit->stored, column);
    return json_is_null(value) ? NULL : value;
}

const char *edit_outcome_text(const struct endpoint_edit *edit, const char *column)
{
    return json_string_value(edit_outcome(edit, column));
}

char *edit_unseal(const struct endpoint_edit *edit, const json_t *sealed)
{
    return vault_open(&edit->config->encryption_key, edit_outcome_text(edit, "tenant"),
                      json_string_value(sealed), edit->err);
}
