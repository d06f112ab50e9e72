/* driver.h: runs libcurl transfers of any protocol on the loop.
 *
 * libcurl's own resolver blocks the loop when a transfer ends early, so give each handle its
 * addresses with driver_use_addresses(). The process must ignore SIGPIPE. */
#pragma once

#include <curl/curl.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/resolver.h"
#include "base/shares.h"
#include "policy/turns.h"

struct driver;
struct event_base;

/* Embed it in the transfer's owner, who also owns `easy`. */
struct driver_job {
    CURL *easy; /* may be NULL until `prepare` has run */
    /* Runs when the job's turn has come, and readies `easy`. The handle then takes a connection, or
     * reads its addresses and begins to connect, before any other job is prepared. */
    void (*prepare)(struct driver_job *job);
    /* Runs once for each driver_add(), never inside it. By then the job has been removed. */
    void (*done)(struct driver_job *job, CURLcode result);

    /* The driver's own, and zeroed at first. */
    bool waiting; /* for its turn to start */
    struct turn turn;
    struct share share;
    bool in_crowd; /* its tenant had many transfers when it was added */
};

struct driver *driver_new(struct event_base *loop);

/* Every job must have ended or been removed. Accepts NULL. Not from a callback. */
void driver_free(struct driver *driver);

/* The job starts in a later turn of the loop, and tenants take turns to start. `tenant` may be
 * NULL. Starting sets CURLOPT_PRIVATE and CURLOPT_NOSIGNAL. */
void driver_add(struct driver *driver, struct driver_job *job, const char *tenant);

/* Ends a job without its callback. Does nothing to one that is not running. */
void driver_remove(struct driver *driver, struct driver_job *job);

/* Call it for a job's socket as soon as it has been opened, and again before it is closed. */
void driver_forget_socket(struct driver *driver, int fd);

/* Makes the handle fail where it would have looked a name up. */
void driver_forbid_lookups(CURL *easy);

/* One item, for driver_use_addresses(). Give it to curl_slist_free_all(). */
struct curl_slist *driver_list_addresses(const struct ip_list *addresses, uint16_t port);

/* Makes the handle connect to these addresses, whatever the host. As its next transfer starts, they
 * go into the handle's DNS cache, which it must therefore not share with transfers to another host.
 * Keep the list until that transfer has ended. */
void driver_use_addresses(CURL *easy, const struct curl_slist *list);

/* Keeps the handle off connections that have been idle for longer than `limit`, in whole seconds.
 */
void driver_limit_idle_time(const struct driver *driver, CURL *easy, usec limit);

/* Just before a send: whether the handle reuses a connection that its peer has closed or written to
 * meanwhile. */
bool driver_took_stale_connection(const struct driver *driver, CURL *easy);
