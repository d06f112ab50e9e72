#include "api/dashboard.h"

#include "api/request.h"
#include "base/encoding.h"
#include "base/mem.h"
#include "base/text.h"
#include "dashboard/files.h"

/* The page shows strangers' text and holds a key, so it runs and reaches only what hookd serves.
 * Trusted Types with no policy make the browser refuse to parse any string as markup. */
#define PAGE_POLICY                                                                 \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "     \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors %s; " \
    "require-trusted-types-for 'script'; trusted-types 'none'"

/* An SVG image can hold scripts, which must not run here if someone opens it by itself. */
#define LOGO_POLICY "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"

/* Where index.html takes the tags of add_brand(). */
#define BRAND_MARK "<!-- brand -->"

static const struct dashboard_file *find_file(const char *path)
{
    for (const struct dashboard_file *file = dashboard_files; file->path; file++) {
        if (strcmp(file->path, path) == 0)
            return file;
    }
    return NULL;
}

static void add_page_policy(const struct request *request)
{
    const char *origins = request->services->config->embed_origins;
    char *policy = mem_printf(PAGE_POLICY, origins ? origins : "'none'");

    http_add_header(request->http, "content-security-policy", policy);
    http_add_header(request->http, "referrer-policy", "no-referrer");
    http_add_header(request->http, "cross-origin-opener-policy", "same-origin");
    free(policy);
}

/* Answers 304 and returns true if the browser's copy is current. It asks each time, so that an
 * upgrade never leaves old modules beside new ones. */
static bool answer_if_cached(struct http_request *http, const char *etag)
{
    const char *cached = http_header(http, "if-none-match");

    http_add_header(http, "cache-control", "no-cache");
    http_add_header(http, "etag", etag);
    if (!cached || !strstr(cached, etag))
        return false;
    http_respond(http, 304, NULL, NULL);
    return true;
}

static void answer_with_file(struct http_request *http, const struct dashboard_file *file)
{
    if (!answer_if_cached(http, file->etag))
        http_respond_lasting(http, 200, file->content_type, (struct span){file->data, file->size});
}

/* For what a reload of the settings may change. Frees `body`. */
static void answer_with_buffer(struct http_request *http, const char *type, struct buf *body)
{
    struct buf etag = {0};

    buf_add_char(&etag, '"');
    hex_encode_sha256(&etag, buf_span(body));
    buf_add_char(&etag, '"');
    if (!answer_if_cached(http, buf_text(&etag)))
        http_respond(http, 200, type, body);
    buf_free(&etag);
    buf_free(body);
}

/* Adds nothing if `content` is NULL. */
static void add_meta(struct buf *page, const char *name, const char *content)
{
    if (!content)
        return;
    buf_printf(page, "<meta name=\"%s\" content=\"", name);
    text_add_html(page, span_of(content));
    buf_add_text(page, "\" />");
}

/* app/brand.js reads these. They come with the page, so that hookd's own name never flashes by. */
static void add_brand(struct buf *page, const struct config *config)
{
    buf_add_text(page, "<title>");
    text_add_html(page, span_of(config->brand_name ? config->brand_name : "hookd"));
    buf_add_text(page, "</title>");
    add_meta(page, "brand-name", config->brand_name);
    add_meta(page, "brand-color", config->brand_color);
    add_meta(page, "brand-logo", config->brand_logo_file.content_type);
    add_meta(page, "embed-origins", config->embed_origins);
}

static void answer_with_page(const struct request *request)
{
    const struct dashboard_file *file = find_file("/");
    const char *mark = strstr(file->data, BRAND_MARK);
    struct buf page = {0};

    buf_add(&page, file->data, (size_t)(mark - file->data));
    add_brand(&page, request->services->config);
    buf_add_text(&page, mark + strlen(BRAND_MARK));
    add_page_policy(request);
    answer_with_buffer(request->http, file->content_type, &page);
}

static void refuse_path(struct request *request)
{
    struct error err;

    request_refuse_path(request->http, &err);
    request_fail(request, &err);
}

static void answer_path(struct request *request, struct op_result *result UNUSED)
{
    const struct dashboard_file *file = find_file(http_path(request->http));

    if (!file) {
        refuse_path(request);
    } else if (strcmp(file->path, "/") == 0) {
        answer_with_page(request);
    } else {
        add_page_policy(request);
        answer_with_file(request->http, file);
    }
}

static void answer_catalogue(struct request *request, struct op_result *result UNUSED)
{
    if (request->services->config->public_catalogue)
        answer_with_page(request);
    else
        refuse_path(request);
}

static void answer_logo(struct request *request, struct op_result *result UNUSED)
{
    const struct image *logo = &request->services->config->brand_logo_file;
    struct buf copy = {0};

    http_add_header(request->http, "content-security-policy", LOGO_POLICY);
    if (logo->content_type) {
        buf_add_span(&copy, buf_span(&logo->bytes));
        answer_with_buffer(request->http, logo->content_type, &copy);
    } else {
        answer_with_file(request->http, find_file("/dashboard/style/icon.svg"));
    }
}

const struct route_format dashboard_format = {request_read_fields, answer_path};
const struct route_format dashboard_catalogue_format = {request_read_fields, answer_catalogue};
const struct route_format dashboard_logo_format = {request_read_fields, answer_logo};
