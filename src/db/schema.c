#include "db/schema.h"

#include <unistd.h>

#include "base/log.h"
#include "db/dialogue.h"
#include "sql/embedded.h"

enum {
    OLDEST_SERVER = 140000,
    MOST_TRIES = 60, /* of a migration that is kept from a lock, a second apart */
};

static int latest_version(void)
{
    const struct sql_migration *migration = sql_migrations;

    while (migration[1].version > 0)
        migration++;
    return migration->version;
}

static bool read_version(int *version, struct db_dialogue *dialogue)
{
    if (!db_dialogue_ask(dialogue, &sql_migrations_version))
        return false;
    *version = (int)db_read_int(&dialogue->row);
    if (*version <= latest_version())
        return true;
    return error_set(dialogue->err, ERROR_INVALID,
                     "the database schema is version %d, newer than this hookd, which knows up to "
                     "version %d: upgrade hookd",
                     *version, latest_version());
}

static bool inspect(int *version, struct db_dialogue *dialogue)
{
    if (!db_dialogue_ask(dialogue, &sql_migrations_inspect_server))
        return false;

    int64_t server = db_read_int(&dialogue->row);
    const char *encoding = db_read_text(&dialogue->row);
    if (server < OLDEST_SERVER)
        return error_set(dialogue->err, ERROR_INVALID, "hookd needs PostgreSQL 14 or later");
    if (strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0) {
        return error_set(dialogue->err, ERROR_INVALID,
                         "the database's encoding is %s, and hookd needs UTF8", encoding);
    }
    *version = 0;
    return !db_read_bool(&dialogue->row) || read_version(version, dialogue);
}

static bool apply_one(struct db_dialogue *dialogue, const struct sql_migration *migration)
{
    if (!db_run_script(&dialogue->result, dialogue->connection, migration->text)) {
        *dialogue->err = dialogue->result.error;
        return error_wrap(dialogue->err, "migration %s failed", migration->name);
    }

    struct db_call *call = db_call_new(&sql_migrations_record);
    db_bind_int(call, "version", migration->version);
    db_bind_text(call, "name", migration->name);
    return db_dialogue_call(dialogue, call);
}

/* All in one transaction, so that the schema is always one that some release made. */
static bool apply_pending(struct db_dialogue *dialogue)
{
    int version;

    if (!db_dialogue_ask(dialogue, &sql_session_begin) ||
        !db_dialogue_ask(dialogue, &sql_migrations_lock) || !read_version(&version, dialogue) ||
        !db_dialogue_ask(dialogue, &sql_migrations_give_way))
        return false;
    for (const struct sql_migration *next = sql_migrations; next->version > 0; next++) {
        if (next->version > version && !apply_one(dialogue, next))
            return false;
    }
    if (!db_dialogue_ask(dialogue, &sql_session_commit))
        return false;
    if (version < latest_version())
        log_info("migrated the schema from version %d to %d", version, latest_version());
    return true;
}

/* By lock_timeout, or as the victim of a deadlock. */
static bool gave_way(const struct db_dialogue *dialogue)
{
    return strcmp(dialogue->result.sqlstate, "55P03") == 0 ||
           strcmp(dialogue->result.sqlstate, "40P01") == 0;
}

static bool apply_patiently(struct db_dialogue *dialogue)
{
    for (int tries = 1; !apply_pending(dialogue); tries++) {
        if (!gave_way(dialogue))
            return false;
        if (tries == MOST_TRIES)
            return error_wrap(dialogue->err, "a long transaction is in the way");
        if (tries == 1)
            log_warn("the migration gave way to another transaction, and will try again");
        if (!db_dialogue_ask(dialogue, &sql_session_rollback))
            return false;
        sleep(1);
    }
    return true;
}

bool db_migrate(PGconn *connection, bool apply, struct error *err)
{
    struct db_dialogue dialogue = {.connection = connection, .err = err};
    int version = 0;
    bool ok = inspect(&version, &dialogue);

    if (ok && version < latest_version()) {
        ok = apply
                 ? apply_patiently(&dialogue)
                 : error_set(err, ERROR_INVALID,
                             "the database schema is version %d, this hookd needs version %d, and "
                             "auto_migrate is off: run `hookd migrate`",
                             version, latest_version());
    }
    db_result_clear(&dialogue.result);
    return ok;
}
