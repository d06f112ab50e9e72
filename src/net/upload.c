#include "net/upload.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "net/tls.h"

enum {
    SMALL_REQUEST_SIZE = 8 * 1024,
    SMALL_HEADERS_SIZE = 4 * 1024 /* an idle socket takes these in one write */
};

static size_t written(const struct upload *upload)
{
    curl_off_t size = 0;

    curl_easy_getinfo(upload->easy, CURLINFO_SIZE_UPLOAD_T, &size);
    return (size_t)size + upload->written_here;
}

bool upload_is_written(const struct upload *upload)
{
    return written(upload) >= upload->body.size;
}

static bool is_acknowledged(int socket)
{
    int unacknowledged = 0;

    ioctl(socket, SIOCOUTQ, &unacknowledged);
    return unacknowledged == 0;
}

/* Only while libcurl has its socket. */
static bool is_whole(const void *arg)
{
    const struct upload *upload = arg;

    return upload_is_written(upload) && (upload->socket < 0 || is_acknowledged(upload->socket));
}

void upload_init(struct upload *upload, struct event_base *loop, const struct net_request *request,
                 bool plain)
{
    *upload = (struct upload){
        .body = request->get ? (struct span){0} : request->body,
        .headers_size = span_of(request->headers).size,
        .plain = plain,
        .socket = -1,
        .kept_socket = -1,
        .gate = {.loop = loop, .is_whole = is_whole, .arg = upload},
    };
}

void upload_free(struct upload *upload)
{
    gate_open(&upload->gate);
    if (upload->kept_socket >= 0)
        close(upload->kept_socket);
}

void upload_attach(struct upload *upload, CURL *easy)
{
    gate_open(&upload->gate);
    upload->easy = easy;
}

bool upload_is_large(const struct upload *upload)
{
    return upload->headers_size + upload->body.size > SMALL_REQUEST_SIZE;
}

void upload_watch(struct upload *upload, int socket, usec deadline)
{
    SSL *ssl = tls_connection_of(upload->easy);

    gate_open(&upload->gate);
    upload->socket = socket;
    /* What waits behind the gate may be a refusal, so a tenth of the time is left for reading it.
     */
    if (ssl && socket >= 0)
        gate_close(&upload->gate, ssl, socket, deadline - (deadline - clock_monotonic()) / 10);
}

void upload_note_reply(struct upload *upload, bool success)
{
    gate_open(&upload->gate);
    upload->whole = success && is_whole(upload);
    if (upload->whole || !success || upload->socket < 0)
        return;
    curl_easy_setopt(upload->easy, CURLOPT_FORBID_REUSE, 1L);
    upload->kept_socket = fcntl(upload->socket, F_DUPFD_CLOEXEC, 0);
}

/* False if the rest can never be written. */
static bool write_rest(struct upload *upload)
{
    size_t offset = written(upload);

    /* libcurl counts only the body, so it may have stopped within long headers. */
    if (!upload->plain || (offset == 0 && upload->headers_size > SMALL_HEADERS_SIZE))
        return false;

    ssize_t size = send(upload->kept_socket, upload->body.data + offset, upload->body.size - offset,
                        MSG_DONTWAIT);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR;
    upload->written_here += (size_t)size;
    return true;
}

enum upload_state upload_continue(struct upload *upload)
{
    if (upload->kept_socket < 0)
        return upload->whole ? UPLOAD_WHOLE : UPLOAD_BROKEN;
    if (!upload_is_written(upload) && !write_rest(upload))
        return UPLOAD_BROKEN;

    /* Asked first, since a peer may acknowledge the rest and hang up between the two questions. */
    bool lost = poll(&(struct pollfd){upload->kept_socket}, 1, 0) > 0;
    if (upload_is_written(upload) && is_acknowledged(upload->kept_socket))
        return UPLOAD_WHOLE;
    return lost ? UPLOAD_BROKEN : UPLOAD_UNDER_WAY;
}
