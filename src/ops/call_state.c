#include "ops/call_state.h"

#include "base/mem.h"
#include "base/parsed.h"
#include "db/json.h"
#include "fields/value.h"

const char *op_text(const struct op_call *call, const char *name)
{
    return parsed_text(call->values, name);
}

void op_list_given(struct op_call *call)
{
    json_t *given = mem_check(json_array());
    const char *name;
    json_t *written;

    json_object_foreach (call->as_written, name, written)
        json_array_append_new(given, json_string(name));
    json_object_set_new(call->values, "given", given);
}

static void convert_for_sql(json_t *parameters, const struct field *fields)
{
    FIELD_EACH (field, fields) {
        json_t *value = json_object_get(parameters, field->name);

        if (value)
            json_object_set_new(parameters, field->name, field_value_to_sql(field, value));
    }
}

json_t *op_parameters_new(const struct op_call *call)
{
    json_t *parameters = mem_check(json_copy(call->values));

    convert_for_sql(parameters, call->op->filters);
    convert_for_sql(parameters, call->op->fields);
    return parameters;
}

void op_bind_values(struct db_call *transaction, const struct op_call *call)
{
    json_t *parameters = op_parameters_new(call);

    db_bind_members(transaction, parameters);
    json_decref(parameters);
}
