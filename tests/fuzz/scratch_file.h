/* scratch_file.h: for the fuzzers whose parser reads a file. */
#pragma once

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/span.h"

/* A file in memory, at its start. The caller closes it. */
static inline int scratch_file(struct span content)
{
    int fd = memfd_create("input", MFD_CLOEXEC);

    assert(pwrite(fd, content.data, content.size, 0) == (ssize_t)content.size);
    return fd;
}
