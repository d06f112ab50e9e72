/* keys.c: API keys, straight on the database, so that the first one needs no key. */
#include <stdio.h>

#include "base/mem.h"
#include "base/parsed.h"
#include "cli/commands.h"
#include "cli/configure.h"
#include "db/json.h"
#include "db/schema.h"
#include "fields/read.h"
#include "ops/arguments.h"
#include "ops/keys.h"
#include "sql/embedded.h"

struct options {
    const char *config;
    const char *name, *role, *tenant, *endpoint, *id;
    bool json;
};

/* One run of a command. */
struct key_command {
    const struct options *options;
    const struct sql_query *query;
    const char *action; /* for the audit trail; NULL if it only reads */
    json_t *args;
    struct db_result result;
    struct db_rows rows; /* of the query */
    struct error err;
};

/* Checks a value by the API's own rule for it. */
static bool read_option(struct key_command *command, const struct field *fields, const char *name,
                        const char *value)
{
    return !value || field_read_text(command->args, field_find(fields, span_of(name)),
                                     span_of(value), &command->err);
}

static bool transact(struct key_command *command, PGconn *connection)
{
    struct db_call *call = db_call_new(&sql_session_begin);
    size_t set = db_call_add(call, command->query);

    db_bind_members(call, command->args);
    if (command->action) {
        db_call_add(call, &sql_audit_record);
        db_bind_text(call, "actor_role", "command");
        db_bind_text(call, "action", command->action);
        db_bind_text(call, "object", command->options->id);
        db_bind_members(call, command->args);
    }
    db_call_add(call, &sql_session_commit);
    if (!db_run_blocking(&command->result, connection, call)) {
        command->err = command->result.error;
        return false;
    }
    command->rows = db_rows_of(&command->result, set);
    return true;
}

/* `prepare` sets the arguments, and `show` prints what the query gave. */
static int run_command(struct key_command command, bool (*prepare)(struct key_command *command),
                       bool (*show)(struct key_command *command))
{
    struct config config;
    PGconn *connection = NULL;

    if (!configure_for_database(&config, command.options->config))
        return EXIT_FAILURE;
    command.args = mem_check(json_object());
    if (prepare(&command))
        connection = db_connect(config.database_url, "keys", &command.err);

    bool ok = connection && db_migrate(connection, config.auto_migrate, &command.err) &&
              transact(&command, connection) && show(&command);
    PQfinish(connection);
    db_result_clear(&command.result);
    json_decref(command.args);
    config_free(&config);
    return ok ? EXIT_SUCCESS : command_fail(&command.err);
}

static bool prepare_create(struct key_command *command)
{
    const struct options *options = command->options;

    if (!read_option(command, key_fields, "name", options->name) ||
        !read_option(command, key_fields, "role", options->role) ||
        !read_option(command, key_fields, "tenant", options->tenant) ||
        !read_option(command, key_fields, "endpoint_id", options->endpoint) ||
        !keys_check(NULL, command->args, &command->err))
        return false;

    json_t *as_written = mem_check(json_copy(command->args));
    if (options->endpoint)
        json_object_set_new(as_written, "endpoint_id", json_string(options->endpoint));
    json_object_set_new(command->args, "fields", as_written);
    keys_make(command->args);
    return true;
}

static bool show_created(struct key_command *command)
{
    const char *key = parsed_text(command->args, "key");
    struct buf json = {0};

    db_next(&command->rows);
    if (command->options->json) {
        db_row_to_open_json(&json, &command->rows);
        printf("%s,\"key\":\"%s\"}\n", json.data, key);
    } else {
        fprintf(stderr, "Made %s. This is the only time that the key is shown:\n",
                db_named_text(&command->rows, "id"));
        puts(key);
    }
    buf_free(&json);
    return true;
}

static bool prepare_list(struct key_command *command)
{
    return read_option(command, key_filters, "role", command->options->role) &&
           read_option(command, key_filters, "tenant", command->options->tenant);
}

static bool show_list(struct key_command *command)
{
    static const char layout[] = "%-20s  %-7s  %-20s  %s\n";
    struct db_rows *row = &command->rows;
    struct buf json = {0};

    if (!command->options->json)
        printf(layout, "ID", "ROLE", "TENANT", "NAME");
    while (db_next(row)) {
        const char *tenant = db_named_text(row, "tenant");

        if (command->options->json) {
            db_row_to_json(&json, row);
            buf_add_char(&json, '\n');
        } else {
            printf(layout, db_named_text(row, "id"), db_named_text(row, "role"),
                   tenant ? tenant : "(all)", db_named_text(row, "name"));
        }
    }
    fputs(buf_text(&json), stdout);
    buf_free(&json);
    return true;
}

static bool prepare_revoke(struct key_command *command)
{
    return read_option(command, op_targets, "key_id", command->options->id);
}

static bool show_revoked(struct key_command *command)
{
    if (!db_next(&command->rows))
        return error_set(&command->err, ERROR_NOT_FOUND, "there is no key %s",
                         command->options->id);
    printf("Revoked %s. It stops working within 5 seconds.\n", command->options->id);
    return true;
}

static int create_key(const void *options)
{
    return run_command((struct key_command){options, &sql_keys_create, "hookd keys create"},
                       prepare_create, show_created);
}

static int list_keys(const void *options)
{
    return run_command((struct key_command){options, &sql_keys_list}, prepare_list, show_list);
}

static int revoke_key(const void *options)
{
    return run_command((struct key_command){options, &sql_keys_revoke, "hookd keys revoke"},
                       prepare_revoke, show_revoked);
}

static const struct flag create_flags[] = {
    {"--name", "NAME", FLAG_TEXT, offsetof(struct options, name), .required = true,
     .help = "What the key is for, as lists and the audit trail show it."},
    {"--role", "ROLE", FLAG_TEXT, offsetof(struct options, role), .required = true,
     .help = "admin, publish, read or pull."},
    {"--endpoint", "ENDPOINT_ID", FLAG_TEXT, offsetof(struct options, endpoint),
     .help = "The endpoint_id of a pull key: the one endpoint that it may pull from."},
    {"--tenant", "TENANT", FLAG_TEXT, offsetof(struct options, tenant),
     .help = "Bind the key to this tenant."},
    {"--json", NULL, FLAG_SWITCH, offsetof(struct options, json),
     .help = "Print a JSON object, with the key's id too."},
    CONFIG_FLAG(struct options),
    {0},
};

static const struct flag list_flags[] = {
    {"--role", "ROLE", FLAG_TEXT, offsetof(struct options, role),
     .help = "Only keys with this role; \"portal\" lists the portal links."},
    {"--tenant", "TENANT", FLAG_TEXT, offsetof(struct options, tenant),
     .help = "Only keys bound to this tenant."},
    {"--json", NULL, FLAG_SWITCH, offsetof(struct options, json), .help = "Print JSON Lines."},
    CONFIG_FLAG(struct options),
    {0},
};

static const struct flag revoke_flags[] = {
    {"ID", NULL, FLAG_TEXT, offsetof(struct options, id), .required = true,
     .help = "The key's id, from `hookd keys list`."},
    CONFIG_FLAG(struct options),
    {0},
};

static const struct command *const subcommands[] = {
    &(const struct command){"create", "Make a key, and print it.", .flags = create_flags,
                            .options_size = sizeof(struct options), .run = create_key},
    &(const struct command){"list", "List the keys, newest first.", .flags = list_flags,
                            .options_size = sizeof(struct options), .run = list_keys},
    &(const struct command){"revoke", "Revoke a key or a portal link.", .flags = revoke_flags,
                            .options_size = sizeof(struct options), .run = revoke_key},
    NULL,
};

const struct command keys_command = {
    .name = "keys",
    .summary = "Make, list and revoke API keys.",
    .details = "These work straight on the database, so they need no key and no running daemon.",
    .subcommands = subcommands,
};
