/* client_access.h: finds the URL and the key that a command calls the API with, from its flags, the
 * environment and the settings. */
#pragma once

#include "base/clock.h"
#include "cli/command.h"

/* What the server and the options for it are called, in messages and in the environment. */
struct client_peer {
    const char *name, *url_option, *key_variable, *key_file_option, *ca_file_option;
    const char *api_path; /* starts every path, and is dropped from the end of a URL that has it */
};

struct client_options {
    const struct client_peer *peer; /* NULL for hookd */
    const char *url, *key, *key_file, *ca_file, *config;
    usec patience;
    bool json;
};

/* Rows of a flag table, for options that have a `struct client_options client`. */
/* clang-format off */
#define CLIENT_ACCESS_FLAGS(options) \
    {"--url", "URL", FLAG_TEXT, offsetof(options, client.url), .variable = "HOOKD_URL", \
     .help = "Where hookd serves its API, if not where the settings say."}, \
    {"--key", "KEY", FLAG_TEXT, offsetof(options, client.key), \
     .help = "An API key. Default: $HOOKD_KEY, which other users cannot see."}, \
    {"--key-file", "FILE", FLAG_TEXT, offsetof(options, client.key_file), \
     .help = "Read the key from this file."}, \
    {"--ca-file", "FILE", FLAG_TEXT, offsetof(options, client.ca_file), \
     .help = "Trust these certificates instead of the system's."}, \
    {"--config", "FILE", FLAG_TEXT, offsetof(options, client.config), .variable = "HOOKD_CONFIG", \
     .help = "Settings whose listen and admin_key stand in for a missing URL or key."}
#define CLIENT_PATIENCE_FLAG(options) \
    {"--patience", "DURATION", FLAG_DURATION, offsetof(options, client.patience), \
     .fallback = "30s", .help = "How long to keep trying while hookd is unavailable."}
#define CLIENT_FLAGS(options, json_help) \
    {"--json", NULL, FLAG_SWITCH, offsetof(options, client.json), .help = (json_help)}, \
    CLIENT_ACCESS_FLAGS(options), \
    CLIENT_PATIENCE_FLAG(options)
/* clang-format on */

struct client_access {
    const struct client_peer *peer;
    char *base; /* the URL, without a last slash */
    char *key;
};

/* Also checks the file of certificates. `access` is to be freed even if this fails. */
bool client_access_read(struct client_access *access, const struct client_options *options,
                        struct error *err) MUST_CHECK;
void client_access_free(struct client_access *access);
