/* hookd import svix: copies a running Svix's applications, endpoints and event types. */
#include <stddef.h>

#include "base/mem.h"
#include "cli/commands.h"
#include "cli/import/applications.h"
#include "cli/import/event_types.h"

struct options {
    struct client_options client, svix;
    struct flag_list applications;
    bool dry_run, merge;
};

struct source {
    const struct options *options;
    struct client *svix;
};

static const struct client_peer svix_peer = {
    .name = "Svix",
    .url_option = "--from or SVIX_SERVER_URL",
    .key_variable = "SVIX_AUTH_TOKEN",
    .key_file_option = "--token-file",
    .ca_file_option = "--from-ca-file",
    .api_path = "/api/v1",
};

/* Finds a wrong URL or key on either side before anything is written. */
static bool reach(struct import *import, struct client *peer)
{
    struct buf page = {0};
    bool ok = import_get(import, peer, "/app?limit=1", &page);

    buf_free(&page);
    return ok;
}

static int copy_everything(struct import *import, const struct options *options)
{
    if (!reach(import, import->svix) || !reach(import, import->hookd))
        return client_fail(&import->err);

    bool finished =
        import_event_types(import) && import_applications(import, &options->applications);

    if (options->client.json)
        import_report_print_json(&import->report, finished);
    else
        import_report_print(&import->report, finished);
    if (!finished)
        return client_fail(&import->err);
    return import_report_has_failures(&import->report) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int with_both(struct client *hookd, const void *arg)
{
    const struct source *source = arg;
    struct import import = {source->svix, hookd, source->options->merge,
                            .report.dry_run = source->options->dry_run};
    int status = copy_everything(&import, source->options);

    import_report_free(&import.report);
    return status;
}

static int with_svix(struct client *svix, const void *arg)
{
    const struct options *options = arg;

    return client_run(&options->client, with_both, &(struct source){options, svix});
}

static int import_svix(const void *arg)
{
    const struct options *options = arg;
    struct client_options svix = options->svix;

    svix.peer = &svix_peer;
    svix.patience = options->client.patience;
    return client_run(&svix, with_svix, options);
}

static const struct flag svix_flags[] = {
    {"--from", "URL", FLAG_TEXT, offsetof(struct options, svix.url), .variable = "SVIX_SERVER_URL",
     .required = true, .help = "Where Svix serves its API."},
    {"--token-file", "FILE", FLAG_TEXT, offsetof(struct options, svix.key_file),
     .help = "Read Svix's token from this file. Default: $SVIX_AUTH_TOKEN."},
    {"--from-ca-file", "FILE", FLAG_TEXT, offsetof(struct options, svix.ca_file),
     .help = "Trust these certificates for Svix instead of the system's."},
    {"--app", "ID", FLAG_LIST, offsetof(struct options, applications),
     .help = "Copy only this application, named by its id or uid."},
    {"--merge", NULL, FLAG_SWITCH, offsetof(struct options, merge),
     .help = "Let an application join a tenant that already has its uid."},
    {"--dry-run", NULL, FLAG_SWITCH, offsetof(struct options, dry_run),
     .help = "Say what would be copied, and change nothing."},
    CLIENT_FLAGS(struct options, "Print the counts and the notes as a JSON object."),
    {0},
};

static const struct command *const sources[] = {
    &(const struct command){
        "svix",
        "Copy applications, endpoints and event types from a running Svix.",
        "It only reads from Svix, and needs an admin key with no tenant for hookd. Run it again "
        "to\n"
        "copy what has changed. It lists what it could not carry over, such as the header values\n"
        "that Svix never reveals.\n\n" CLIENT_EXIT_HELP,
        svix_flags,
        sizeof(struct options),
        import_svix,
    },
    NULL,
};

const struct command import_command = {
    .name = "import",
    .summary = "Copy customers and their endpoints from another sender.",
    .subcommands = sources,
};
