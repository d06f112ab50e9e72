#include <curl/curl.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/task.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/manual.h"

/* clang-format off */
static const struct command *const commands[] = {
    &serve_command,
    &dev_command,
    &migrate_command,
    &prune_command,
    &archive_command,
    &check_config_command,
    &keys_command,
    &publish_command,
    &replay_command,
    &export_command,
    &erase_command,
    &status_command,
    &health_command,
    &import_command,
    &listen_command,
    &version_command,
    NULL,
};
/* clang-format on */

static const struct command hookd = {
    .name = "hookd",
    .summary = "Stores events in PostgreSQL and delivers them as signed webhooks.",
    .subcommands = commands,
};

static int run(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return version_command.run(NULL);
    if (argc == 2 && strcmp(argv[1], "--manual") == 0) {
        manual_print(stdout, &hookd);
        return EXIT_SUCCESS;
    }
    return command_line_run(&hookd, argv + 1);
}

/* jemalloc reads this. With one arena, memory that a thread has freed serves the loop too. Pages
 * that stay unused for a second go back to the system. By default a block of over 8 MiB would go
 * back at once, and the loop would stall on page faults for each copy of a large event. */
const char *malloc_conf = "narenas:1,dirty_decay_ms:1000,oversize_threshold:0";

int main(int argc, char **argv)
{
    if (argc < 1)
        return EXIT_USAGE;
    /* A peer that hangs up is an error to handle where it happens. */
    signal(SIGPIPE, SIG_IGN);
    /* A thread that is closing its connection may be using OpenSSL as main() returns. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        fputs("hookd: libcurl could not start\n", stderr);
        return EXIT_FAILURE;
    }

    int status = run(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("hookd: could not write to standard output\n", stderr);
        status = EXIT_FAILURE;
    }
    /* A thread that is still connecting to the database is inside libraries, such as Kerberos,
     * whose destructors would pull their locks from under it and so abort the process. */
    if (task_any_at_work())
        _exit(status);
    curl_global_cleanup();
    return status;
}
