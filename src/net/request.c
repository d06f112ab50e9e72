#include "net/request.h"

#include "base/mem.h"

/* To libcurl, "name:" means "do not add your own". A header of ours by that name stays. */
static const char *const unwanted[] = {"accept:", "content-type:", "expect:", "te:"};

/* To libcurl, "name;" means a header with an empty value. */
static void mark_if_empty(char *line)
{
    char *colon = strchr(line, ':');

    if (colon && span_trim(span_of(colon + 1)).size == 0)
        memcpy(colon, ";", sizeof ";");
}

/* One allocation holds the nodes and then their text: curl_slist_append() would take two for each
 * header, and walk the list each time. */
static struct curl_slist *list_headers(const char *lines)
{
    size_t size = strlen(lines) + 1;
    size_t room = COUNT_OF(unwanted) + 1;
    size_t count = 0;

    for (const char *at = lines; (at = strchr(at, '\n')); at++)
        room++;

    struct curl_slist *nodes = mem_zalloc(1, room * sizeof *nodes + size);
    char *rest = memcpy(nodes + room, lines, size);

    for (char *line; (line = strsep(&rest, "\n"));) {
        mark_if_empty(line);
        if (*line)
            nodes[count++].data = line;
    }
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        nodes[count++].data = (char *)unwanted[i];
    for (size_t i = 1; i < count; i++)
        nodes[i - 1].next = &nodes[i];
    return nodes;
}

static char *target_of(const struct net_request *request)
{
    const char *target = url_path_and_query(request->url);

    if (!request->query || !*request->query)
        return mem_strdup(target);

    const char *own = strchr(target, '?');
    return mem_printf("%s%s%s", target, !own ? "?" : own[1] ? "&" : "", request->query);
}

struct prepared_request request_prepare(const struct net_request *request)
{
    /* Given NULL, libcurl would read the body from standard input. */
    const char *body = request->body.data ? request->body.data : "";

    return (struct prepared_request){
        .target = target_of(request),
        .headers = list_headers(request->headers ? request->headers : ""),
        .body = request->get ? NULL : body,
        .body_size = request->body.size,
    };
}

void request_free(struct prepared_request *request)
{
    free(request->target);
    free(request->headers);
}

void request_apply(const struct prepared_request *request, CURL *easy)
{
    /* Unlike a URL's path, a request target goes out untouched. */
    curl_easy_setopt(easy, CURLOPT_REQUEST_TARGET, request->target);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
    if (request->body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
    }
}

void request_withdraw(CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_REQUEST_TARGET, NULL);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, NULL);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, NULL);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)-1);
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L); /* last, since any POSTFIELDS makes it a POST */
}
