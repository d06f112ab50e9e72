#include "db/schema.h"

#include "base/log.h"
#include "db/installed.h"
#include "sql/embedded.h"

enum {
    MOST_TRIES = 60 /* of a transaction that is kept from a lock, a second apart */
};

/* Takes the schema from `version` to the next. */
static bool apply_migration(struct db_dialogue *dialogue, int version)
{
    const struct sql_migration *migration = &sql_schema.migrations[version];

    for (const char *const *script = migration->scripts; *script; script++) {
        if (!db_dialogue_run_script(dialogue, *script))
            return error_wrap(dialogue->err, "migration %s failed", migration->name);
    }

    struct db_call *call = db_call_new(&sql_migrations_record);
    db_bind_int(call, "version", version + 1);
    db_bind_text(call, "name", migration->name);
    return db_dialogue_call(dialogue, call);
}

static bool install_code(struct db_dialogue *dialogue)
{
    if (!db_dialogue_ask(dialogue, &sql_code_clear))
        return error_wrap(dialogue->err, "cannot drop hookd's views and triggers to replace them");
    for (const struct sql_code_file *file = sql_schema.code; file->name; file++) {
        if (!db_dialogue_run_script(dialogue, file->text))
            return error_wrap(dialogue->err, "installing %s failed", file->name);
    }
    if (!db_dialogue_ask(dialogue, &sql_code_finish))
        return error_wrap(dialogue->err, "cannot drop the functions that hookd has replaced");
    return installed_record(dialogue);
}

static bool next_is_outside_transaction(int version)
{
    return version < sql_schema.version && sql_schema.migrations[version].outside_transaction;
}

/* Applies migrations up to the next one that cannot run in a transaction. If there is none, the
 * code goes in too, so that other sessions see the schema change in one step. That sets `finished`.
 */
static bool apply_from(bool *finished, struct db_dialogue *dialogue, int version)
{
    if (!db_dialogue_ask(dialogue, &sql_migrations_lock_relations))
        return false;
    for (; version < sql_schema.version; version++) {
        if (next_is_outside_transaction(version))
            return true;
        if (!apply_migration(dialogue, version))
            return false;
    }
    *finished = true;
    return install_code(dialogue);
}

static bool try_transaction(bool *finished, struct db_dialogue *dialogue)
{
    struct installed installed;

    *finished = false;
    /* Another daemon may have done the work while this one waited for the lock. */
    return db_dialogue_ask(dialogue, &sql_session_begin) &&
           db_dialogue_ask(dialogue, &sql_migrations_lock) &&
           installed_read(&installed, dialogue) &&
           (installed.current || next_is_outside_transaction(installed.version) ||
            apply_from(finished, dialogue, installed.version)) &&
           db_dialogue_ask(dialogue, &sql_session_commit);
}

/* By lock_timeout, or as the victim of a deadlock. */
static bool gave_way(const struct db_dialogue *dialogue)
{
    return db_met_lock(&dialogue->result) || strcmp(dialogue->result.sqlstate, "40P01") == 0;
}

static bool step_in_transaction(bool *finished, struct db_dialogue *dialogue)
{
    for (int tries = 1; !try_transaction(finished, dialogue); tries++) {
        if (!gave_way(dialogue))
            return false;
        if (tries == MOST_TRIES)
            return error_wrap(dialogue->err, "a long transaction is in the way");
        if (tries == 1)
            log_warn("the migration gave way to another transaction, and will try again");
        if (!db_dialogue_ask(dialogue, &sql_session_rollback))
            return false;
        clock_sleep(SECOND);
    }
    return true;
}

/* If another daemon is at it, this only pauses, and the caller looks again. A migration that was
 * broken off runs again from its first statement. */
static bool step_outside_transaction(struct db_dialogue *dialogue, int version)
{
    struct installed installed;

    if (!db_dialogue_ask(dialogue, &sql_migrations_try_to_lock_outside))
        return false;
    if (!db_read_bool(&dialogue->row)) {
        clock_sleep(100 * MILLISECOND);
        return true;
    }
    return db_dialogue_ask(dialogue, &sql_migrations_lift_time_limits) &&
           installed_read(&installed, dialogue) &&
           (installed.version != version || apply_migration(dialogue, version)) &&
           db_dialogue_ask(dialogue, &sql_migrations_unlock_outside);
}

static bool bring_up_to_date(struct db_dialogue *dialogue, struct installed installed)
{
    int first_version = installed.version;
    bool finished = false; /* by this process, of several that may have started together */

    while (!installed.current) {
        bool stepped = next_is_outside_transaction(installed.version)
                           ? step_outside_transaction(dialogue, installed.version)
                           : step_in_transaction(&finished, dialogue);

        if (!stepped || !installed_read(&installed, dialogue))
            return false;
    }
    if (finished && first_version < installed.version)
        log_info("migrated the schema from version %d to %d", first_version, installed.version);
    return true;
}

static bool refuse_pending(struct error *err, int version)
{
    if (version == sql_schema.version) {
        return error_set(err, ERROR_INVALID,
                         "the database's functions are not this hookd's, and auto_migrate is off: "
                         "run `hookd migrate`");
    }
    return error_set(err, ERROR_INVALID,
                     "the database schema is version %d, this hookd needs version %d, and "
                     "auto_migrate is off: run `hookd migrate`",
                     version, sql_schema.version);
}

bool db_migrate(PGconn *connection, bool apply, struct error *err)
{
    struct db_dialogue dialogue = {.connection = connection, .err = err};
    struct installed installed;
    bool ok = installed_check_server(&dialogue) && installed_read(&installed, &dialogue);

    if (ok && !installed.current)
        ok =
            apply ? bring_up_to_date(&dialogue, installed) : refuse_pending(err, installed.version);
    db_result_clear(&dialogue.result);
    return ok;
}
