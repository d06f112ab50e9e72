/* small_disk.c: preloaded into PostgreSQL, makes one directory behave as a disk of a given size.
 *
 * While the file that $SMALL_DISK names exists, it holds that size in bytes and the directory. A
 * write that would take the directory's files past the size fails with ENOSPC. So overwriting works
 * on a full disk, and removing or truncating a file makes room, as on a real one. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static off_t bytes_used(const char *path)
{
    DIR *directory = opendir(path);
    struct stat file;
    off_t used = 0;

    if (!directory)
        abort();
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (fstatat(dirfd(directory), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode))
            used += file.st_size;
    }
    closedir(directory);
    return used;
}

static bool is_in(int fd, const char *directory)
{
    char link[32];
    char path[PATH_MAX] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, directory) == path;
}

static bool has_room(int fd, off_t growth)
{
    FILE *control = fopen(getenv("SMALL_DISK"), "re");
    char line[PATH_MAX] = "";
    char *directory = line;

    if (!control)
        return true;

    off_t size = fgets(line, sizeof line, control) ? strtoll(line, &directory, 10) : 0;
    fclose(control);
    return !is_in(fd, directory) || bytes_used(directory) + growth <= size;
}

/* Sets errno only if it does not. */
static bool fits(int fd, off_t offset, size_t size)
{
    int before = errno;
    off_t end = offset + (off_t)size;
    struct stat file;
    bool ok = fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) || end <= file.st_size ||
              has_room(fd, end - file.st_size);

    errno = ok ? before : ENOSPC;
    return ok;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    return fits(fd, offset, size) ? REAL(pwrite)(fd, bytes, size, offset) : -1;
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    size_t size = 0;

    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    return fits(fd, offset, size) ? REAL(pwritev)(fd, parts, count, offset) : -1;
}

int posix_fallocate(int fd, off_t offset, off_t size)
{
    return fits(fd, offset, (size_t)size) ? REAL(posix_fallocate)(fd, offset, size) : ENOSPC;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
