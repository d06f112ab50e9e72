/* request.h: tells libcurl exactly what to send. */
#pragma once

#include <curl/curl.h>

#include "net/exchange.h"

/* A request's method, path, query, headers and body, in the form that libcurl takes. */
struct prepared_request {
    char *target;
    struct curl_slist *headers;
    const char *body; /* borrowed; NULL for a GET */
    size_t body_size;
};

struct prepared_request request_prepare(const struct net_request *request);
void request_free(struct prepared_request *request);

/* The handle must be new, or have had its last request withdrawn. It borrows from `request`. */
void request_apply(const struct prepared_request *request, CURL *easy);

/* Leaves nothing of the request in the handle's options. */
void request_withdraw(CURL *easy);
