#include "store/submit.h"

#include "base/mem.h"

struct submitted_call {
    store_reader *read;
    void *out;
    store_done *done;
    void *arg;
};

static void on_result(const struct db_result *result, void *arg)
{
    struct submitted_call *submitted = arg;
    const struct store_failure failure = {
        .error = &result->error,
        .passing = result->error.kind == ERROR_UNAVAILABLE,
        .rejected = result->status == DB_REJECTED,
        .locked = db_met_lock(result),
        .may_have_committed = result->status == DB_UNKNOWN,
    };

    if (db_committed(result) && submitted->read)
        submitted->read(result, submitted->out);
    submitted->done(db_committed(result) ? NULL : &failure, submitted->arg);
    free(submitted);
}

void store_submit(struct db *db, struct db_call *call, store_reader *read, void *out,
                  store_done *done, void *arg)
{
    struct submitted_call *submitted = NEW(struct submitted_call);

    *submitted = (struct submitted_call){read, out, done, arg};
    db_submit(db, call, on_result, submitted);
}

void store_read_last_rows(const struct db_result *result, void *out)
{
    *(struct db_rows *)out = db_last_rows(result);
}

struct db_rows store_only_row(struct db_rows rows)
{
    db_next(&rows);
    return rows;
}
