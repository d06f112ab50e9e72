/* PostgreSQL will not run as root, and another user may be unable to reach a folder under /root.
 * So it is handed its data folder open, and knows it as /proc/self/fd/N. Its socket, which clients
 * must reach by a short path, is in a private folder under /tmp. */
#include "cli/dev/cluster.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "cli/dev/programs.h"

#define DATA_NAME "postgres"
#define UNFINISHED_NAME "postgres.new"
#define LOCK_NAME "postgres.lock"
#define LOG_NAME "postgres.log"
#define PID_NAME "postmaster.pid"
#define DESCRIPTORS "/proc/self/fd/"
#define PORT "5432" /* only names the socket */

#define PATIENCE (2 * MINUTE)
#define POLL_GAP (20 * MILLISECOND)

struct dev_cluster {
    const struct dev_folder *folder;
    char *socket_folder;
    char *url;
    struct account account;
    char *programs;
    int lock; /* every process of the cluster holds it too */
    int log;
    int data;
    pid_t server;
};

struct dev_cluster *dev_cluster_new(const struct dev_folder *folder)
{
    struct dev_cluster *cluster = NEW(struct dev_cluster);
    struct stat status = {0};

    fstat(folder->fd, &status);
    *cluster = (struct dev_cluster){.folder = folder, .lock = -1, .log = -1, .data = -1};
    cluster->socket_folder = mem_printf("/tmp/hookd-dev-%u-%jx-%jx", (unsigned)geteuid(),
                                        (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    cluster->url =
        mem_printf("host=%s port=" PORT " user=hookd dbname=postgres", cluster->socket_folder);
    return cluster;
}

const char *dev_cluster_url(const struct dev_cluster *cluster)
{
    return cluster->url;
}

static bool open_in_folder(int *fd, const struct dev_cluster *cluster, const char *name, int flags,
                           struct error *err)
{
    *fd = openat(cluster->folder->fd, name, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (*fd < 0)
        dev_folder_fail(cluster->folder, "open", name, err);
    return *fd >= 0;
}

/* The cluster of a hookd that was killed may still be shutting down. */
static bool await_predecessor(struct dev_cluster *cluster, struct error *err)
{
    usec deadline = clock_monotonic() + PATIENCE;

    if (!open_in_folder(&cluster->lock, cluster, LOCK_NAME, O_RDONLY | O_CREAT, err))
        return false;
    if (flock(cluster->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    log_info("waiting for the last run's PostgreSQL to stop");
    while (flock(cluster->lock, LOCK_EX | LOCK_NB) != 0) {
        if (clock_monotonic() > deadline)
            return error_set(err, ERROR_CONFLICT, "an earlier PostgreSQL is still running on %s",
                             cluster->folder->path);
        clock_sleep(POLL_GAP);
    }
    return true;
}

/* Opens the data, if there is any yet, and finds the user and the programs that suit it. */
static bool survey(struct dev_cluster *cluster, struct error *err)
{
    char version[16] = "0";
    struct stat status = {.st_uid = geteuid(), .st_gid = getegid()};

    if (faccessat(cluster->folder->fd, DATA_NAME, F_OK, 0) == 0) {
        int fd;

        if (!open_in_folder(&cluster->data, cluster, DATA_NAME, O_RDONLY | O_DIRECTORY, err) ||
            !open_in_folder(&fd, cluster, DATA_NAME "/PG_VERSION", O_RDONLY, err))
            return false;

        bool known = read(fd, version, sizeof version - 1) > 0 && fstat(fd, &status) == 0;

        close(fd);
        if (!known)
            return dev_folder_fail(cluster->folder, "read", DATA_NAME "/PG_VERSION", err);
    }
    cluster->account = (struct account){status.st_uid, status.st_gid};
    if (status.st_uid == 0) {
        const struct passwd *user = getpwnam("postgres");

        user = user ? user : getpwnam("nobody");
        if (!user)
            return error_set(err, ERROR_NOT_FOUND,
                             "PostgreSQL cannot run as root, and there is no user postgres or "
                             "nobody to run it as");
        cluster->account = (struct account){user->pw_uid, user->pw_gid};
    }
    cluster->programs =
        dev_programs_find((unsigned)strtoul(version, NULL, 10), cluster->account, err);
    return cluster->programs != NULL;
}

static bool hand_over(const struct dev_cluster *cluster, int fd)
{
    return fchmod(fd, 0700) == 0 &&
           (geteuid() != 0 || fchown(fd, cluster->account.uid, cluster->account.gid) == 0);
}

static bool fail_with_log(const struct dev_cluster *cluster, const char *what, struct error *err)
{
    char tail[400] = "";
    off_t start = MAX(lseek(cluster->log, 0, SEEK_END) - (off_t)sizeof tail + 1, 0);
    ssize_t size = pread(cluster->log, tail, sizeof tail - 1, start);
    struct span text = span_trim((struct span){tail, (size_t)MAX(size, 0)});

    return error_set(err, ERROR_INTERNAL, "%s; %s/" LOG_NAME " ends:\n%.*s", what,
                     cluster->folder->path, (int)text.size, text.data);
}

/* Starts one of PostgreSQL's programs on the data. `options` ends with NULL. */
static bool start_program(pid_t *pid, const struct dev_cluster *cluster, const char *name,
                          const char *const *options, struct error *err)
{
    char *program = mem_printf("%s/%s", cluster->programs, name);
    char *data = mem_printf(DESCRIPTORS "%d", cluster->data);
    const char *arguments[16] = {program, "-D", data};
    const int inherited[] = {cluster->data, cluster->lock};

    for (size_t i = 0; options[i]; i++)
        arguments[3 + i] = options[i];

    const struct child_options child = {arguments, cluster->account, cluster->log, inherited,
                                        COUNT_OF(inherited)};
    bool started = child_start(pid, &child, err);

    free(data);
    free(program);
    return started;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *position UNUSED)
{
    return remove(path);
}

/* Made under another name, so that a cluster is either whole or absent. */
static bool create(struct dev_cluster *cluster, struct error *err)
{
    static const char *const options[] = {"--username=hookd",  "--auth=trust",
                                          "--encoding=UTF8",   "--locale=C",
                                          "--no-instructions", NULL};
    const struct dev_folder *folder = cluster->folder;
    char *unfinished = mem_printf("%s/" UNFINISHED_NAME, folder->path);
    pid_t pid = 0;

    log_info("creating a PostgreSQL cluster in %s", folder->path);
    nftw(unfinished, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    free(unfinished);
    if (mkdirat(folder->fd, UNFINISHED_NAME, 0700) != 0)
        return dev_folder_fail(folder, "create", UNFINISHED_NAME, err);
    if (!open_in_folder(&cluster->data, cluster, UNFINISHED_NAME, O_RDONLY | O_DIRECTORY, err))
        return false;
    if (!hand_over(cluster, cluster->data))
        return dev_folder_fail(folder, "give PostgreSQL", UNFINISHED_NAME, err);
    if (!start_program(&pid, cluster, "initdb", options, err))
        return false;
    if (!child_wait(pid))
        return fail_with_log(cluster, "initdb failed", err);
    if (renameat(folder->fd, UNFINISHED_NAME, folder->fd, DATA_NAME) != 0 || fsync(folder->fd) != 0)
        return dev_folder_fail(folder, "create", DATA_NAME, err);
    return true;
}

/* Whoever can enter this folder is trusted by the cluster, so a stranger's will not do. */
static bool make_socket_folder(const struct dev_cluster *cluster, struct error *err)
{
    const char *path = cluster->socket_folder;
    struct stat status;
    int fd = mkdir(path, 0700) == 0 || errno == EEXIST
                 ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                 : -1;

    if (fd < 0)
        return error_set(err, ERROR_INTERNAL, "cannot create %s: %s", path, strerror(errno));

    bool ours = fstat(fd, &status) == 0 &&
                (status.st_uid == geteuid() || status.st_uid == cluster->account.uid) &&
                hand_over(cluster, fd);

    if (ours)
        unlinkat(fd, ".s.PGSQL." PORT ".lock", 0);
    close(fd);
    return ours || error_set(err, ERROR_CONFLICT, "%s belongs to another user; remove it", path);
}

/* After a crash its process id may be another's, and PostgreSQL would then refuse to start. Our
 * lock proves that a server started by hookd is gone, but says nothing of one started by hand. */
static void remove_stale_pid_file(const struct dev_cluster *cluster)
{
    char text[64] = "";
    int fd = openat(cluster->data, PID_NAME, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0)
        return;
    if (read(fd, text, sizeof text - 1) > 0 && strstr(text, "\n" DESCRIPTORS))
        unlinkat(cluster->data, PID_NAME, 0);
    close(fd);
}

static bool start_server(struct dev_cluster *cluster, struct error *err)
{
    const char *const options[] = {
        "-k",         cluster->socket_folder,    "-p", PORT, "--listen_addresses=",
        "--fsync=on", "--synchronous_commit=on", NULL};

    remove_stale_pid_file(cluster);
    return make_socket_folder(cluster, err) &&
           start_program(&cluster->server, cluster, "postgres", options, err);
}

static bool await_server(struct dev_cluster *cluster, struct error *err)
{
    usec deadline = clock_monotonic() + PATIENCE;

    while (PQping(cluster->url) != PQPING_OK) {
        if (waitpid(cluster->server, NULL, WNOHANG) != 0) {
            cluster->server = 0;
            return fail_with_log(cluster, "PostgreSQL did not start", err);
        }
        if (clock_monotonic() > deadline)
            return fail_with_log(cluster, "PostgreSQL is taking too long to start", err);
        clock_sleep(POLL_GAP);
    }
    return true;
}

bool dev_cluster_start(struct dev_cluster *cluster, struct error *err)
{
    /* PGHOSTADDR, PGSERVICE and their like are meant for some other server. */
    child_unset_variables("PG");
    return await_predecessor(cluster, err) && survey(cluster, err) &&
           open_in_folder(&cluster->log, cluster, LOG_NAME, O_RDWR | O_CREAT | O_TRUNC | O_APPEND,
                          err) &&
           (cluster->data >= 0 || create(cluster, err)) && start_server(cluster, err) &&
           await_server(cluster, err);
}

void dev_cluster_free(struct dev_cluster *cluster)
{
    const int descriptors[] = {cluster->data, cluster->log, cluster->lock};

    if (cluster->server > 0) {
        log_info("stopping PostgreSQL");
        kill(cluster->server, SIGINT); /* its "fast" shutdown */
        child_wait(cluster->server);
    }
    rmdir(cluster->socket_folder);
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    }
    free(cluster->programs);
    free(cluster->url);
    free(cluster->socket_folder);
    free(cluster);
}
