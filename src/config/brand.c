#include "config/brand.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/url.h"
#include "config/types.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* What a Content-Security-Policy allows in a host. */
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-"
#define HOST_RULE "browsers take only a plain name or an IPv4 address here"

/* The name */

static bool parse_name(void *field, const struct setting *setting, const char *text,
                       struct error *err)
{
    if (strlen(text) > BRAND_MAX_NAME_SIZE)
        return error_set(err, ERROR_INVALID, "is longer than %d bytes", BRAND_MAX_NAME_SIZE);
    return type_text.parse(field, setting, text, err);
}

static void describe_name(struct buf *out, const struct setting *setting UNUSED)
{
    buf_printf(out, "up to %d bytes", BRAND_MAX_NAME_SIZE);
}

const struct setting_type type_brand_name = {
    .parse = parse_name, .release = type_release_text, .describe = describe_name};

/* The colour */

static bool parse_color(void *field, const struct setting *setting UNUSED, const char *text,
                        struct error *err)
{
    const char *digits = text + (*text == '#');
    size_t count = strlen(digits);
    char color[] = "#rrggbb";

    if ((count != 3 && count != 6) || strspn(digits, HEX_DIGITS) != count)
        return error_set(err, ERROR_INVALID, "\"%.64s\" is not a colour such as #0a7d5c", text);
    for (size_t i = 0; i < 6; i++)
        color[1 + i] = (char)tolower((unsigned char)digits[i * count / 6]);
    *(char **)field = mem_strdup(color);
    return true;
}

static void describe_color(struct buf *out, const struct setting *setting UNUSED)
{
    buf_add_text(out, "`#rgb` or `#rrggbb`");
}

const struct setting_type type_color = {
    .parse = parse_color, .release = type_release_text, .describe = describe_color};

/* The logo */

/* By its first bytes, whatever the file is called. NULL for anything else. */
static const char *image_type_of(struct span bytes)
{
    if (span_starts_with(bytes, "\x89PNG\r\n"))
        return "image/png";
    if (span_starts_with(bytes, "\xff\xd8\xff"))
        return "image/jpeg";
    if (span_starts_with(bytes, "GIF8"))
        return "image/gif";
    if (bytes.size > 8 && span_starts_with(bytes, "RIFF") &&
        span_starts_with(span_after(bytes, 8), "WEBP"))
        return "image/webp";
    if (span_starts_with(span_trim(text_skip_mark(bytes)), "<") &&
        memmem(bytes.data, bytes.size, "<svg", strlen("<svg")))
        return IMAGE_SVG;
    return NULL;
}

/* Reads one byte more than is allowed, so that the caller can tell a file that is too large. */
static bool read_image(struct buf *bytes, const char *path, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    const size_t most = BRAND_MAX_LOGO_SIZE + 1;

    if (file)
        buf_commit(bytes, fread(buf_reserve(bytes, most), 1, most, file));

    bool ok = (file && !ferror(file)) ||
              error_set(err, ERROR_INVALID, "%s cannot be read: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return ok;
}

static bool parse_image_file(void *field, const struct setting *setting UNUSED, const char *path,
                             struct error *err)
{
    struct image *image = field;

    if (!read_image(&image->bytes, path, err))
        return false;
    if (image->bytes.size > BRAND_MAX_LOGO_SIZE)
        return error_set(err, ERROR_INVALID, "%s is larger than %s", path,
                         size_format(BRAND_MAX_LOGO_SIZE).text);
    image->content_type = image_type_of(buf_span(&image->bytes));
    return image->content_type ||
           error_set(err, ERROR_INVALID, "%s is not a PNG, JPEG, GIF, WebP or SVG image", path);
}

static void release_image(void *field)
{
    buf_free(&((struct image *)field)->bytes);
}

static struct span contents_of_image(const void *field)
{
    return buf_span(&((const struct image *)field)->bytes);
}

static void describe_image_file(struct buf *out, const struct setting *setting UNUSED)
{
    buf_printf(out, "up to %s", size_format(BRAND_MAX_LOGO_SIZE).text);
}

const struct setting_type type_image_file = {.parse = parse_image_file,
                                             .release = release_image,
                                             .contents = contents_of_image,
                                             .describe = describe_image_file};

/* Origins */

static bool check_origin(const struct url *url, struct error *err)
{
    if (url->credentials || strcmp(url_path_and_query(url), "/") != 0)
        return error_set(err, ERROR_INVALID, "an origin is only a scheme, a host and a port");
    return !url->host[strspn(url->host, HOST_CHARACTERS)] ||
           error_set(err, ERROR_INVALID, HOST_RULE);
}

static bool add_origin(struct buf *origins, struct span text, struct error *err)
{
    struct url url;

    if (memchr(text.data, '*', text.size))
        return error_set(err, ERROR_INVALID, "there are no wildcards; name each origin");
    if (!url_parse(&url, text, err))
        return false;

    bool ok = check_origin(&url, err);
    buf_printf(origins, "%s%s://%s", origins->size > 0 ? " " : "", url.scheme, url.host);
    if (url.port != (url.https ? 443 : 80))
        buf_printf(origins, ":%u", url.port);
    url_free(&url);
    return ok;
}

static bool parse_origins(void *field, const struct setting *setting UNUSED, const char *text,
                          struct error *err)
{
    struct buf origins = {0};
    struct span item;
    bool ok = true;

    /* The brackets of an IPv6 address would be taken for those of a list. */
    if (strstr(text, "://["))
        return error_set(err, ERROR_INVALID, HOST_RULE);
    for (int number = 1; ok && type_next_item(&item, &text, LIST_PUNCTUATION); number++) {
        if (number > BRAND_MAX_ORIGINS)
            ok = error_set(err, ERROR_INVALID, "has more than %d origins", BRAND_MAX_ORIGINS);
        else
            ok = add_origin(&origins, item, err) || error_wrap(err, "origin %d", number);
    }
    *(char **)field = origins.size > 0 ? buf_take(&origins) : NULL;
    return ok;
}

static void describe_origins(struct buf *out, const struct setting *setting UNUSED)
{
    buf_printf(out, "up to %d origins", BRAND_MAX_ORIGINS);
}

const struct setting_type type_origins = {
    .parse = parse_origins, .release = type_release_text, .describe = describe_origins};

bool brand_lists_origin(const char *origins, const char *origin)
{
    for (struct span item; origins && origin && type_next_item(&item, &origins, " ");) {
        if (span_is(item, origin))
            return true;
    }
    return false;
}
