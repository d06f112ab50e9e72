#include <stdio.h>

#include "base/encoding.h"
#include "base/mem.h"
#include "base/random.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/configure.h"
#include "cli/dev/cluster.h"
#include "daemon/daemon.h"

#define PLACE "hookd dev"

struct options {
    const char *data_dir;
    const char *config;
    const char *listen;
};

struct dev {
    struct dev_folder folder;
    struct dev_cluster *cluster;
    struct config config;
};

/* Gives a setting the key that is kept in the file of the same name. */
static bool use_kept_key(struct dev *dev, const char *name,
                         void (*encode)(struct buf *out, struct span bytes), struct error *err)
{
    const struct setting *setting = setting_find(name);
    char bytes[VAULT_KEY_SIZE];
    struct buf fresh = {0};

    random_bytes(bytes, sizeof bytes);
    encode(&fresh, (struct span){bytes, sizeof bytes});

    char *key = dev_folder_secret(&dev->folder, name, buf_text(&fresh), err);
    bool ok =
        key && (setting->type->parse(setting_field(setting, &dev->config), setting, key, err) ||
                error_wrap(err, "%s/%s", dev->folder.path, name));

    mem_free_secret(key);
    mem_free_secret(buf_take(&fresh));
    return ok;
}

static bool provide_keys(struct dev *dev, struct error *err)
{
    return (dev->config.admin_key || use_kept_key(dev, "admin_key", hex_encode, err)) &&
           (dev->config.encryption_key.count > 0 ||
            use_kept_key(dev, "encryption_key", base64_encode, err));
}

/* For use between a shell's single quotes. */
static char *shell_escape(const char *text)
{
    struct buf escaped = {0};

    for (; *text; text++) {
        if (*text == '\'')
            buf_add_text(&escaped, "'\\''");
        else
            buf_add_char(&escaped, *text);
    }
    return buf_take(&escaped);
}

static void welcome(const char *url, void *arg)
{
    const struct dev *dev = arg;
    const char *key = dev->config.admin_key;
    char *key_in_shell = shell_escape(key);
    char *key_in_link = client_escape(key);

    printf("\nhookd is ready. Ctrl-C stops it, and the data is kept.\n\n"
           "  API        %s\n"
           "  Admin key  %s\n"
           "  Dashboard  %s/#key=%s\n"
           "  Database   %s\n"
           "  Data       %s\n\n",
           url, key, url, key_in_link, dev_cluster_url(dev->cluster), dev->folder.path);
    printf("Publish an event:\n\n"
           "  curl '%s/v1/events' -H 'Authorization: Bearer %s' "
           "-d '{\"tenant\": \"acme\", \"type\": \"order.paid\", \"data\": {\"id\": 42}}'\n\n",
           url, key_in_shell);
    fflush(stdout);
    free(key_in_link);
    mem_free_secret(key_in_shell);
}

static int serve(struct dev *dev, const struct options *options)
{
    static const struct config_value defaults[] = {
        {"allow_http", "true", PLACE},
        {"allow_networks", "127.0.0.0/8, ::1", PLACE},
        {0},
    };
    const struct config_value overrides[] = {
        {"database_url", dev_cluster_url(dev->cluster), PLACE},
        {"auto_migrate", "true", PLACE},
        {"listen", options->listen, "--listen"},
        {0},
    };
    const struct config_sources sources = {overrides, .file = options->config,
                                           .defaults = defaults};
    const struct daemon_hooks hooks = {.on_ready = welcome, .arg = dev};
    struct error err;

    if (!configure(&dev->config, sources))
        return EXIT_FAILURE;

    int status = provide_keys(dev, &err) && dev_cluster_start(dev->cluster, &err)
                     ? daemon_run(&dev->config, &hooks)
                     : command_fail(&err);

    config_free(&dev->config);
    return status;
}

static int run(const void *arg)
{
    const struct options *options = arg;
    struct dev dev = {0};
    struct error err;
    int status;

    if (dev_folder_open(&dev.folder, options->data_dir, &err)) {
        dev.cluster = dev_cluster_new(&dev.folder);
        status = serve(&dev, options);
        dev_cluster_free(dev.cluster);
    } else {
        status = command_fail(&err);
    }
    dev_folder_close(&dev.folder);
    return status;
}

static const struct flag flags[] = {
    {.name = "--data-dir",
     .value = "DIR",
     .offset = offsetof(struct options, data_dir),
     .help = "Keep the database and the keys here. Default: hookd/dev under $XDG_STATE_HOME or "
             "~/.local/state."},
    {.name = "--listen",
     .value = "ADDRESS",
     .offset = offsetof(struct options, listen),
     .help = "Serve on this host:port, whatever the settings say."},
    CONFIG_FLAG(struct options),
    {0},
};

const struct command dev_command = {
    .name = "dev",
    .summary = "Run the daemon on a private PostgreSQL, for development.",
    .details = "It creates, starts and stops the database itself, so database_url and\n"
               "auto_migrate are ignored. Unless the settings say otherwise, it makes its own\n"
               "admin_key and encryption_key, and allows http:// endpoints on loopback.",
    .flags = flags,
    .options_size = sizeof(struct options),
    .run = run,
};
