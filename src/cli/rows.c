#include "cli/rows.h"

#include "base/mem.h"
#include "base/scan.h"

struct rows rows_open(struct client *client, char *path)
{
    return (struct rows){.client = client, .path = path, .has_more_pages = true};
}

void rows_close(struct rows *rows)
{
    free(rows->path);
    buf_free(&rows->page);
    buf_free(&rows->cursor);
}

static bool is_of_type(struct span value, enum scan_type type)
{
    return value.size > 0 && scan_type_of(value) == type;
}

static bool fetch_page(struct rows *rows, struct error *err)
{
    char *path = mem_printf("%s%s%s", rows->path, rows->cursor.size > 0 ? "&cursor=" : "",
                            buf_text(&rows->cursor));
    const struct client_request request = {"GET", path, .repeatable = true};
    bool ok = client_call_for_text(rows->client, &request, &rows->page, err);

    free(path);
    if (!ok)
        return false;

    struct span page = span_trim(buf_span(&rows->page));
    struct span cursor = scan_find_member(page, "next_cursor");
    rows->rest = scan_find_member(page, "data");
    rows->has_more_pages = is_of_type(cursor, SCAN_STRING);
    buf_truncate(&rows->cursor, 0);
    if (rows->has_more_pages)
        scan_unescape(&rows->cursor, cursor);
    return is_of_type(rows->rest, SCAN_ARRAY) ||
           error_set(err, ERROR_MALFORMED, "the answer is not one of hookd's lists");
}

bool rows_next(struct rows *rows, struct error *err)
{
    while (!rows->rest.data || !scan_element(&rows->rest, &rows->row)) {
        rows->row = rows->rest = (struct span){0};
        if (!rows->has_more_pages)
            return true;
        if (!fetch_page(rows, err))
            return false;
    }
    return is_of_type(rows->row, SCAN_OBJECT) ||
           error_set(err, ERROR_MALFORMED, "the answer is not one of hookd's lists");
}

struct span rows_member(const struct rows *rows, const char *name)
{
    struct span value = scan_find_member(rows->row, name);

    return value.data ? value : span_of("");
}
