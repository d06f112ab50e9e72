#include "store/archive/pass.h"

#include <poll.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/timestamp.h"
#include "db/sessions.h"
#include "sql/embedded.h"
#include "store/archive/lending.h"
#include "store/archive/schema.h"

enum {
    MOST_TRIES = 25
};

#define RETRY_GAP (200 * MILLISECOND)

/* The first database ends a session that has been idle for a minute, and with it the turn. */
#define ARCHIVE_DEADLINE (50 * SECOND)

void pass_rest(usec time)
{
    poll(NULL, 0, (int)(time / MILLISECOND));
}

static struct db_call *bound_call(const struct archive_pass *pass, const struct sql_query *query)
{
    struct db_call *call = db_call_new(query);

    db_bind_members(call, pass->values);
    return call;
}

static void take_row(struct archive_pass *pass, const struct db_dialogue *dialogue)
{
    pass->has_row = db_row_count(&dialogue->row) > 0;
    if (pass->has_row)
        lending_read_row(pass->values, dialogue->row);
}

static bool gave_way(const struct db_result *result)
{
    return strcmp(result->sqlstate, "55P03") == 0 || strcmp(result->sqlstate, "40P01") == 0;
}

bool pass_ask_first(struct archive_pass *pass, const struct sql_query *query)
{
    for (int tries = 1; !db_dialogue_call(&pass->first, bound_call(pass, query)); tries++) {
        if (!gave_way(&pass->first.result) || tries == MOST_TRIES || pass->options->cancelled)
            return false;
        pass_rest(RETRY_GAP);
    }
    take_row(pass, &pass->first);
    return true;
}

static bool blame_archive(const struct archive_pass *pass)
{
    return error_wrap(pass->err, "in the archive");
}

bool pass_call_archive(struct archive_pass *pass, struct db_call *call)
{
    return db_dialogue_call(&pass->archive, call) || blame_archive(pass);
}

bool pass_ask_archive(struct archive_pass *pass, const struct sql_query *query)
{
    if (!pass_call_archive(pass, bound_call(pass, query)))
        return false;
    take_row(pass, &pass->archive);
    return true;
}

bool pass_change_archive(struct archive_pass *pass, const struct sql_query *query)
{
    return pass_ask_archive(pass, &sql_session_begin) && pass_ask_archive(pass, query) &&
           pass_ask_archive(pass, &sql_session_commit);
}

bool pass_alter_archive(struct archive_pass *pass, const struct sql_query *query)
{
    if (!pass_ask_archive(pass, query))
        return false;
    if (!pass->has_row)
        return true;

    /* Readers queue behind a statement that waits for a backup, and must not run out of time. */
    char *script =
        mem_printf("SET LOCAL lock_timeout = '1500ms'; %s", db_read_text(&pass->archive.row));
    bool ok = db_dialogue_run_script(&pass->archive, script) || blame_archive(pass);
    free(script);
    return ok;
}

static bool take_turn(struct archive_pass *pass, bool *has_turn)
{
    const struct move_options *options = pass->options;

    pass->first.connection =
        db_session_open(options->database_url, (struct db_quota){"moving", .most = 1}, pass->err);
    if (!pass->first.connection)
        return false;

    struct db_call *call = db_session_setup(pass->first.connection, 0);
    db_call_add(call, &sql_moving_take_turn);
    db_bind_bool(call, "wait", options->urgent);
    if (!db_dialogue_call(&pass->first, call))
        return false;
    *has_turn = db_read_bool(&pass->first.row);
    return true;
}

static bool start(struct archive_pass *pass)
{
    const struct move_options *options = pass->options;
    struct db_call *call = db_call_new(&sql_moving_start);

    if (options->setting != NEVER)
        db_bind_duration(call, "setting", options->setting);
    if (options->age != NEVER)
        db_bind_duration(call, "age", options->age);
    if (options->before != NEVER)
        db_bind_text(call, "given", timestamp_format_exact(options->before).text);
    if (!db_dialogue_call(&pass->first, call))
        return false;
    take_row(pass, &pass->first);
    return true;
}

static bool connect_to_archive(struct archive_pass *pass)
{
    const struct move_options *options = pass->options;
    const struct db_quota quota = {"moving", .most = 1, .in_archive = true};
    PGconn *connection = db_session_open(options->archive_url, quota, pass->err);

    pass->archive.connection = connection;
    if (!connection)
        return blame_archive(pass);
    return pass_call_archive(pass, db_session_setup(connection, ARCHIVE_DEADLINE * 4 / 5)) &&
           pass_ask_archive(pass, &sql_archive_setup) &&
           (archive_migrate(connection, options->migrate, pass->err) || blame_archive(pass)) &&
           pass_ask_archive(pass, &sql_archive_take_turn);
}

static bool start_over(struct archive_pass *pass)
{
    if (!pass_ask_first(pass, &sql_moving_start_over))
        return false;
    if (db_read_bool(&pass->first.row))
        log_error("the archive has lost history that was moved to it: it may have been restored "
                  "from a backup that is older than the first database");
    return true;
}

static bool check_archive(struct archive_pass *pass)
{
    if (!pass_ask_archive(pass, &sql_archive_adopt))
        return false;

    bool is_ours = db_read_bool(&pass->archive.row);
    bool is_taken = db_read_bool(&pass->archive.row);
    bool lacks_copies = db_read_bool(&pass->archive.row);
    if (!is_ours) {
        return error_set(pass->err, ERROR_INVALID, "archive_url names %s",
                         is_taken ? "the archive of another hookd database"
                                  : "an empty archive, but history has been moved to another");
    }
    return !lacks_copies || start_over(pass);
}

bool pass_open(struct archive_pass *pass, bool *has_turn)
{
    pass->first.err = pass->err;
    pass->archive = (struct db_dialogue){.err = pass->err, .deadline = ARCHIVE_DEADLINE};
    pass->values = mem_check(json_pack("{s:b}", "only_kept", pass->options->whole_days));
    return take_turn(pass, has_turn) &&
           (!*has_turn || (start(pass) && connect_to_archive(pass) && check_archive(pass)));
}

void pass_close(struct archive_pass *pass)
{
    db_session_close(pass->archive.connection);
    db_session_close(pass->first.connection);
    db_result_clear(&pass->archive.result);
    db_result_clear(&pass->first.result);
    json_decref(pass->values);
}
