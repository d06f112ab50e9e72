#include "mail/mail.h"

#include <time.h>

#include "base/encoding.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/url.h"

enum {
    LONGEST_LINE = 900,    /* SMTP allows 998 (RFC 5322, section 2.1.1) */
    BYTES_PER_WORD = 39,   /* keeps a line of encoded words within 76 (RFC 2047, section 2) */
    BYTES_PER_BASE64 = 57, /* 76 characters (RFC 2045, section 6.8) */
};

static bool is_plain_line(struct span line)
{
    return text_is_printable(line) && line.size <= LONGEST_LINE;
}

/* RFC 2047: each word holds whole characters. */
static void add_encoded_words(struct buf *out, struct span text)
{
    while (text.size > 0) {
        size_t size = 0;

        while (size < text.size && size + 4 <= BYTES_PER_WORD)
            size += MAX(text_character_size(span_after(text, size)), 1);
        buf_add_text(out, "=?utf-8?B?");
        base64_encode(out, (struct span){text.data, size});
        text = span_after(text, size);
        buf_add_text(out, text.size > 0 ? "?=\r\n " : "?=");
    }
}

/* Adds `text` as it is, unless it holds one of `specials` or could be misread. */
static void add_header_text(struct buf *out, struct span text, const char *specials)
{
    struct buf line = {0};

    for (size_t i = 0; i < text.size; i++)
        buf_add(&line, (unsigned char)text.data[i] < ' ' ? " " : &text.data[i], 1);
    if (is_plain_line(buf_span(&line)) && !strstr(buf_text(&line), "=?") &&
        !strpbrk(buf_text(&line), specials))
        buf_add_span(out, buf_span(&line));
    else
        add_encoded_words(out, buf_span(&line));
    buf_free(&line);
}

/* Rewrites the domain of the address that fills `out` from `start`, if it is a valid international
 * name. Any other is left for the mail server to judge. */
static void encode_domain(struct buf *out, size_t start)
{
    const char *at = strrchr(buf_text(out) + start, '@');
    struct url url;
    struct error err;

    if (!at || is_plain_line(span_of(at)) || strpbrk(at, "/?#:%"))
        return;

    char *text = mem_printf("http://%s", at + 1);
    if (url_parse(&url, span_of(text), &err)) {
        buf_truncate(out, (size_t)(at + 1 - out->data));
        buf_add_text(out, url.host);
        url_free(&url);
    }
    free(text);
}

void mail_add_address(struct buf *out, const char *mailbox)
{
    const char *bracket = strrchr(mailbox, '<');
    size_t start = out->size;

    buf_add_char(out, '<');
    for (const char *next = bracket ? bracket + 1 : mailbox; *next && *next != '>'; next++) {
        if ((unsigned char)*next > ' ')
            buf_add_char(out, *next);
    }
    encode_domain(out, start);
    buf_add_char(out, '>');
}

static void add_sender(struct buf *out, const struct mail *mail)
{
    const char *mailbox = mail->from;
    const char *bracket = strrchr(mailbox, '<');
    struct span name = span_trim((struct span){mailbox, bracket ? (size_t)(bracket - mailbox) : 0});

    if (name.size >= 2 && name.data[0] == '"' && name.data[name.size - 1] == '"')
        name = (struct span){name.data + 1, name.size - 2};
    if (name.size == 0)
        name = span_of(mail->brand.name);
    if (name.size > 0) {
        add_header_text(out, name, "()<>[]:;@\\,.\"");
        buf_add_char(out, ' ');
    }
    mail_add_address(out, mailbox);
}

static void add_stamps(struct buf *out, const struct mail *mail)
{
    time_t seconds = (time_t)(mail->written_at / SECOND);
    struct buf sender = {0};
    struct tm parts;
    char date[40];

    strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&seconds, &parts));
    mail_add_address(&sender, mail->from);

    const char *domain = strrchr(buf_text(&sender), '@');
    buf_printf(out, "Date: %s\r\nMessage-ID: <%s%s\r\n", date, mail->id,
               domain ? domain : "@localhost>");
    buf_free(&sender);
}

/* Appends a part from its Content-Type on. In base64, no line can be too long, start with a dot or
 * look like a boundary. */
static void add_part(struct buf *out, const char *type, struct span bytes)
{
    buf_printf(out, "Content-Type: %s\r\nContent-Transfer-Encoding: base64\r\n\r\n", type);
    for (size_t at = 0; at < bytes.size; at += BYTES_PER_BASE64) {
        base64_encode(out, (struct span){bytes.data + at, MIN(bytes.size - at, BYTES_PER_BASE64)});
        buf_add_text(out, "\r\n");
    }
}

typedef void body_writer(struct buf *out, const struct mail_brand *brand, const char *body);

static void add_text_part(struct buf *out, const char *type, body_writer *write,
                          const struct mail *mail)
{
    struct buf text = {0};
    struct buf lines = {0};

    write(&text, &mail->brand, mail->body);
    for (const char *next = buf_text(&text); *next; next++) {
        if (*next == '\n')
            buf_add_char(&lines, '\r');
        buf_add_char(&lines, *next);
    }
    add_part(out, type, buf_span(&lines));
    buf_free(&lines);
    buf_free(&text);
}

/* The logo goes with the page (RFC 2387), so that reading the mail fetches nothing. */
static void add_page(struct buf *out, const struct mail *mail)
{
    if (mail->brand.logo_type) {
        buf_add_text(out, "Content-Type: multipart/related; type=\"text/html\"; boundary=page\r\n"
                          "\r\n--page\r\n");
    }
    add_text_part(out, "text/html; charset=utf-8", mail_brand_add_html, mail);
    if (mail->brand.logo_type) {
        buf_add_text(out, "--page\r\nContent-ID: <" MAIL_LOGO_ID ">\r\n"
                          "Content-Disposition: inline\r\n");
        add_part(out, mail->brand.logo_type, mail->brand.logo);
        buf_add_text(out, "--page--\r\n");
    }
}

static void add_body(struct buf *out, const struct mail *mail)
{
    bool with_page = mail_brand_needs_html(&mail->brand);

    if (with_page)
        buf_add_text(out, "Content-Type: multipart/alternative; boundary=form\r\n\r\n--form\r\n");
    add_text_part(out, "text/plain; charset=utf-8", mail_brand_add_text, mail);
    if (with_page) {
        buf_add_text(out, "--form\r\n");
        add_page(out, mail);
        buf_add_text(out, "--form--\r\n");
    }
}

void mail_format(struct buf *out, const struct mail *mail)
{
    struct buf subject = {0};

    mail_brand_add_subject(&subject, &mail->brand, mail->subject);
    add_stamps(out, mail);
    buf_add_text(out, "From: ");
    add_sender(out, mail);
    buf_add_text(out, "\r\nTo: ");
    mail_add_address(out, mail->to);
    buf_add_text(out, "\r\nSubject: ");
    add_header_text(out, buf_span(&subject), "");
    buf_add_text(out, "\r\nAuto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n");
    add_body(out, mail);
    buf_free(&subject);
}
