#include "net/transfer.h"

#include <errno.h>

#include "base/mem.h"
#include "net/failure.h"

/* If a server closes an idle connection just as it is reused, only a resend can mend that. So a
 * request that may not be repeated stays well below the shortest common keep-alive, 2 s. */
#define BRIEF_IDLE_LIMIT SECOND

/* A handle holds its last reply's headers until it is used again. */
#define MOST_HEADERS_IN_SPARE (4 * KIB)

static void look_up(struct transfer *transfer);
static void finish_when_uploaded(struct transfer *transfer);

static usec time_left(const struct transfer *transfer)
{
    return transfer->timeout - (clock_monotonic() - transfer->started);
}

static void check_sockets(struct transfer *transfer)
{
    if (transfer->opened_socket)
        pool_check_sockets(transfer->pool, transfer->job.easy);
    transfer->opened_socket = false;
}

/* libcurl 7.88 carries its count of resends and its last errno into a handle's next transfer, and
 * a refusal may have left a challenge there. So only a handle that has met no trouble is kept. */
static bool may_keep_handle(const struct transfer *transfer)
{
    long error = 0;

    curl_easy_getinfo(transfer->job.easy, CURLINFO_OS_ERRNO, &error);
    return transfer->result == CURLE_OK && transfer->reply.status / 100 == 2 &&
           transfer->sends == 1 && error == 0 &&
           transfer->reply.headers_size <= MOST_HEADERS_IN_SPARE;
}

static void give_up_handle(struct transfer *transfer)
{
    CURL *easy = transfer->job.easy;

    upload_attach(&transfer->upload, NULL);
    if (may_keep_handle(transfer)) {
        request_withdraw(easy);
        curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, NULL);
        pool_keep_handle(transfer->pool, easy);
    } else {
        curl_easy_cleanup(easy);
    }
    transfer->job.easy = NULL;
}

static void leave_pool(struct transfer *transfer)
{
    if (!transfer->pool)
        return;
    driver_remove(transfer->net->driver, &transfer->job);
    check_sockets(transfer);
    if (transfer->job.easy)
        give_up_handle(transfer);
    pools_release(transfer->pool);
    transfer->pool = NULL;
}

void transfer_free(struct transfer *transfer)
{
    list_remove(&transfer->link);
    resolver_cancel(&transfer->wait);
    timer_destroy(&transfer->timer);
    upload_free(&transfer->upload);
    leave_pool(transfer);
    request_free(&transfer->request);
    curl_slist_free_all(transfer->addresses);
    reply_free(&transfer->reply);
    tls_watch_free(&transfer->handshake);
    identity_release(transfer->identity);
    free(transfer->failed_addresses.items);
    free(transfer->tls_failure.detail);
    free(transfer->failure.detail);
    free(transfer->tenant);
    free(transfer->origin);
    free(transfer->host);
    free(transfer);
}

static void finish(struct transfer *transfer)
{
    const struct failure *failure = &transfer->failure;
    struct net_reply reply = {
        .exchange = {.fault = failure->fault, .sends = transfer->sends},
        .unsent = failure->detail && failure->fault == FAULT_NONE,
        .detail = failure->detail,
        .duration = clock_monotonic() - transfer->started,
    };

    if (!failure->detail)
        reply_report(&transfer->reply, transfer->result, &reply);
    reply.exchange.accepted =
        outcome_status_succeeds(reply.exchange.status, transfer->success_statuses);
    leave_pool(transfer); /* first, so that the callback can reuse the connection */
    if (transfer->interference.shortage)
        pools_shed(transfer->net->pools);
    transfer->done(&reply, transfer->arg);
    transfer_free(transfer);
}

static void on_timer(void *arg)
{
    struct transfer *transfer = arg;

    if (transfer->reply.status) {
        finish_when_uploaded(transfer);
        return;
    }
    if (!transfer->failure.detail)
        transfer->failure = failure_of_slow_lookup(transfer);
    finish(transfer);
}

static void set_timer(struct transfer *transfer, usec delay)
{
    if (!transfer->timer.event)
        timer_init(&transfer->timer, transfer->net->loop, on_timer, transfer);
    timer_set(&transfer->timer, delay);
}

/* By the timer, since this may be inside net_send(). */
static void fail_soon(struct transfer *transfer, struct failure failure)
{
    transfer->failure = failure;
    set_timer(transfer, 0);
}

/* A 2xx counts once the receiver has the whole request. No event tells that the peer has
 * acknowledged it, so that is checked at growing gaps. */
static void finish_when_uploaded(struct transfer *transfer)
{
    enum upload_state state = upload_continue(&transfer->upload);
    usec left = state == UPLOAD_WHOLE ? 0 : time_left(transfer);

    if (state == UPLOAD_UNDER_WAY && left > 0) {
        set_timer(transfer, MIN(MILLISECOND + (transfer->timeout - left) / 8, left));
        return;
    }
    if (state != UPLOAD_WHOLE)
        transfer->failure = failure_of_upload(transfer, left <= MILLISECOND);
    finish(transfer);
}

/* Of two addresses that were raced, the one that connected has failed. If neither did, the first
 * takes the blame, and the second gets another try. */
static void note_failed_address(struct transfer *transfer)
{
    const char *connected = NULL;

    curl_easy_getinfo(transfer->job.easy, CURLINFO_PRIMARY_IP, &connected);

    bool second = connected && strcmp(connected, transfer->aimed_at[1].text) == 0;
    route_note(&transfer->failed_addresses, transfer->aimed_at[second].text);
}

/* Starts again if nothing was sent and the host has another address. */
static bool try_next_address(struct transfer *transfer)
{
    if (!failure_is_of_address(transfer, transfer->result) ||
        transfer->tries >= transfer->max_tries || time_left(transfer) <= MILLISECOND)
        return false;
    if (transfer->failure.fault == FAULT_TLS && !transfer->tls_failure.detail)
        transfer->tls_failure = transfer->failure;
    else
        free(transfer->failure.detail);
    transfer->failure = (struct failure){0};
    note_failed_address(transfer);
    leave_pool(transfer);
    look_up(transfer);
    return true;
}

static void end_without_status(struct transfer *transfer)
{
    if (transfer->sent_anew && failure_is_of_client_certificate(transfer, transfer->result))
        transfer->sends--;
    transfer->failure = failure_of_curl(transfer, transfer->result);

    /* Later attempts also pass over an address that takes a new connection and never answers. */
    if (failure_is_of_address(transfer, transfer->result) || transfer->sent_anew)
        pools_pass_over(transfer->pool, transfer->turn++);
    if (try_next_address(transfer))
        return;
    /* A refused handshake at one address says more than no connection at another. */
    if (transfer->tls_failure.detail && transfer->failure.fault == FAULT_CONNECT) {
        free(transfer->failure.detail);
        transfer->failure = transfer->tls_failure;
        transfer->tls_failure.detail = NULL;
    }
    finish(transfer);
}

static void on_curl_done(struct driver_job *job, CURLcode result)
{
    struct transfer *transfer = CONTAINER_OF(job, struct transfer, job);

    transfer->result = result;
    reply_end(&transfer->reply, result);
    if (transfer->interference.stale) {
        transfer->interference.stale = false;
        transfer->tries--;
        leave_pool(transfer);
        look_up(transfer);
    } else if (!transfer->reply.status) {
        end_without_status(transfer);
    } else if (outcome_status_succeeds(transfer->reply.status, transfer->success_statuses)) {
        finish_when_uploaded(transfer);
    } else {
        finish(transfer);
    }
}

static bool may_send(struct transfer *transfer)
{
    transfer->interference.late = clock_monotonic() > transfer->send_by;
    return !transfer->interference.late && transfer->sends < transfer->max_sends;
}

/* Runs just before each send, on a reused connection too. */
static int on_sending(void *arg, char *peer, char *local UNUSED, int peer_port UNUSED,
                      int local_port)
{
    struct transfer *transfer = arg;

    check_sockets(transfer);
    if (!may_send(transfer))
        return CURL_PREREQFUNC_ABORT;
    transfer->interference.stale =
        driver_took_stale_connection(transfer->net->driver, transfer->job.easy);
    if (transfer->interference.stale)
        return CURL_PREREQFUNC_ABORT; /* which closes it */
    transfer->sends++;
    transfer->sent_anew = transfer->connected_anew;
    /* If this connection turns out to be dead, its idle neighbours may be too. */
    curl_easy_setopt(transfer->job.easy, CURLOPT_FRESH_CONNECT, 1L);
    /* Until a reply comes. libcurl 7.88 would keep a connection whose first write failed. */
    curl_easy_setopt(transfer->job.easy, CURLOPT_FORBID_REUSE, 1L);
    if (upload_is_large(&transfer->upload))
        upload_watch(&transfer->upload, pool_find_socket(transfer->pool, peer, local_port),
                     transfer->started + transfer->timeout);
    return CURL_PREREQFUNC_OK;
}

/* libcurl is given only allowed addresses, but the guard trusts nothing short of this one. */
static curl_socket_t on_connecting(void *arg, curlsocktype purpose UNUSED,
                                   struct curl_sockaddr *address)
{
    struct transfer *transfer = arg;
    const struct net *net = transfer->net;

    if (transfer->sends > 0 && !may_send(transfer))
        return CURL_SOCKET_BAD;
    if (!net->proxy && !address_is_allowed(&address->addr, &net->allow_networks)) {
        transfer->interference.blocked = true;
        return CURL_SOCKET_BAD;
    }
    if (address->family == AF_INET6)
        memcpy(&transfer->last_ipv6, (char *)address + offsetof(struct curl_sockaddr, addr),
               sizeof transfer->last_ipv6);

    check_sockets(transfer);
    transfer->opened_socket = transfer->connected_anew = true;
    transfer->handshake.proxy_is_next = net->proxy && net->proxy->url.https;

    curl_socket_t fd = pool_open_socket(transfer->pool, address, transfer->job.easy);
    if (fd == CURL_SOCKET_BAD && failure_is_shortage(errno))
        transfer->interference.shortage = errno;
    return fd;
}

static void aim_directly(struct transfer *transfer, const struct route *route)
{
    struct ip_list pair = {transfer->aimed_at, 0};

    if (transfer->tries == 0)
        transfer->turn = route->turn;
    route_pick(route, &transfer->failed_addresses, &transfer->turn, &pair);
    transfer->aimed_at[1] = pair.items[pair.count - 1];
    curl_slist_free_all(transfer->addresses);
    transfer->addresses = driver_list_addresses(&pair, transfer->port);
}

/* An address that does not answer leaves half of the time to the others. */
static void set_time_limits(const struct transfer *transfer, CURL *easy)
{
    long left = (long)(MAX(transfer->time_for_try, 0) / MILLISECOND + 1); /* 0 would be no limit */

    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, left);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS,
                     transfer->tries < transfer->max_tries ? left / 2 + 1 : left);
    driver_limit_idle_time(transfer->net->driver, easy,
                           transfer->max_sends == 1 ? BRIEF_IDLE_LIMIT : POOL_IDLE_LIMIT);
}

/* The handle may have served another request. So every option that this file, request.c, reply.c or
 * upload.c ever sets is set again here, or was cleared when the handle was kept. */
static void prepare_handle(struct driver_job *job)
{
    struct transfer *transfer = CONTAINER_OF(job, struct transfer, job);
    CURL *easy = job->easy = pool_take_handle(transfer->pool, transfer->addresses);

    request_apply(&transfer->request, easy);
    upload_attach(&transfer->upload, easy);
    reply_attach(&transfer->reply, easy);
    tls_watch_start(&transfer->handshake, transfer->net->tls, transfer->identity, easy);
    set_time_limits(transfer, easy);
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 0L);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 0L);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->curl_error);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_connecting);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_sending);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)NET_KEPT_BODY_SIZE);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)(16 * KIB));
}

static void start(struct transfer *transfer, const struct ip_list *resolved)
{
    struct net *net = transfer->net;
    struct place place;
    enum pools_answer answer =
        pools_acquire(net->pools, transfer->origin, transfer->identity, resolved, &place);

    if (answer != POOLS_GRANTED) {
        fail_soon(transfer, failure_of_pools(transfer, answer));
        return;
    }
    timer_destroy(&transfer->timer);
    transfer->pool = place.pool;
    transfer->max_tries = place.route->allowed.count;
    if (net->proxy)
        transfer->turn = place.pool->turn;
    else
        aim_directly(transfer, place.route);
    transfer->tries++;
    transfer->connected_anew = transfer->sent_anew = false;
    transfer->time_for_try = time_left(transfer);
    driver_add(net->driver, &transfer->job, transfer->tenant);
}

/* The addresses of the host, or NULL if the transfer must wait or has failed. */
static const struct ip_list *addresses_of(struct transfer *transfer, const char *host)
{
    const struct resolution *found = resolver_find(transfer->net->resolver, host, &transfer->wait);

    if (!found)
        set_timer(transfer, time_left(transfer));
    else if (found->failure)
        fail_soon(transfer, failure_of_lookup(host, found));
    return found && !found->failure ? &found->addresses : NULL;
}

/* Runs again after each wait, and then finds the answer at hand. */
static void look_up(struct transfer *transfer)
{
    const struct proxy *proxy = transfer->net->proxy;
    const struct ip_list *found;

    if (proxy && !transfer->addresses) {
        found = addresses_of(transfer, proxy->url.host);
        if (!found)
            return;
        transfer->addresses = driver_list_addresses(found, proxy->url.port);
    }
    found = addresses_of(transfer, transfer->host);
    if (found)
        start(transfer, found);
}

static void on_resolved(struct resolver_wait *wait, const struct resolution *resolution UNUSED)
{
    look_up(CONTAINER_OF(wait, struct transfer, wait));
}

static void on_final_reply(struct reply *reply, int status)
{
    struct transfer *transfer = CONTAINER_OF(reply, struct transfer, reply);

    curl_easy_setopt(reply->easy, CURLOPT_FORBID_REUSE, 0L);
    upload_note_reply(&transfer->upload,
                      outcome_status_succeeds(status, transfer->success_statuses));
}

static void take_request(struct transfer *transfer, const struct net_request *request)
{
    const struct proxy *proxy = transfer->net->proxy;

    transfer->request = request_prepare(request);
    upload_init(&transfer->upload, transfer->net->loop, request,
                !request->url->https && !(proxy && proxy->url.https));
    reply_init(&transfer->reply, request->keep_long_body ? NET_LONG_BODY_SIZE : NET_KEPT_BODY_SIZE,
               on_final_reply);
}

static bool take_identity(struct transfer *transfer, const struct net_request *request)
{
    struct error err;

    if (!request->identity || !request->url->https)
        return true;
    transfer->identity = identity_get(&transfer->net->identities, request->identity, &err);
    if (!transfer->identity)
        fail_soon(transfer, failure_of_identity(&err));
    return transfer->identity != NULL;
}

void transfer_start(struct net *net, const struct net_request *request, net_done *done, void *arg)
{
    struct transfer *transfer = NEW(struct transfer);

    *transfer = (struct transfer){
        .net = net,
        .done = done,
        .arg = arg,
        .tenant = mem_strdup(request->tenant),
        .origin = mem_strdup(request->url->origin),
        .host = mem_strdup(request->url->host),
        .port = request->url->port,
        .max_sends = request->never_repeat ? 1 : 2,
        .success_statuses = request->success_statuses,
        .started = clock_monotonic(),
        .timeout = request->timeout,
        .send_by = request->send_by,
        .wait.ready = on_resolved,
        .job = {.prepare = prepare_handle, .done = on_curl_done},
    };
    list_append(&net->transfers, &transfer->link);
    take_request(transfer, request);
    if (take_identity(transfer, request))
        look_up(transfer);
}
