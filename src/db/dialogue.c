#include "db/dialogue.h"

bool db_dialogue_call(struct db_dialogue *dialogue, struct db_call *call)
{
    if (!db_run_blocking(&dialogue->result, dialogue->connection, call)) {
        *dialogue->err = dialogue->result.error;
        return false;
    }
    dialogue->row = db_last_rows(&dialogue->result);
    db_next(&dialogue->row);
    return true;
}

bool db_dialogue_ask(struct db_dialogue *dialogue, const struct sql_query *query)
{
    return db_dialogue_call(dialogue, db_call_new(query));
}
