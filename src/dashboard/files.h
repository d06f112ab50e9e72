/* files.h: the dashboard's files, which embed.cmake puts inside the program. */
#pragma once

#include <stddef.h>

struct dashboard_file {
    const char *path; /* in a URL */
    const char *content_type;
    const char *etag;
    const char *data;
    size_t size;
};

/* Ends with a row whose path is NULL. */
extern const struct dashboard_file dashboard_files[];
