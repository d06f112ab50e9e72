#include "api/svix/paging.h"

#include "api/svix/errors.h"
#include "api/svix/input.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "base/timestamp.h"

const char *svix_iterator(const struct svix_exchange *x)
{
    const char *iterator = svix_given_text(x->query, "iterator").data;

    return iterator && iterator[0] == '-' && iterator[1] ? iterator + 1 : iterator;
}

bool svix_refuse_iterator(struct error *err)
{
    return error_invalid_field(err, "query.iterator", "names nothing in this list");
}

/* `after` by itself asks for the page just after that time. */
static bool goes_backwards(const struct svix_exchange *x, const struct svix_list *list)
{
    if (svix_iterator(x))
        return span_starts_with(svix_given_text(x->query, "iterator"), "-");
    return list->by_time && parsed_member(x->query, "after") && !parsed_member(x->query, "before");
}

static bool is_ascending(const struct svix_exchange *x, const struct svix_list *list)
{
    struct span order = svix_given_text(x->query, "order");

    return order.data && !list->by_time ? span_is(order, "ascending") : list->ascending;
}

static void set_time(json_t *arguments, const char *name, usec time)
{
    json_object_set_new(arguments, name, json_string(timestamp_format(time).text));
}

/* Times are shown in whole milliseconds, and both bounds leave out a row that shows that time. */
static void set_times(json_t *arguments, const struct svix_exchange *x)
{
    json_t *began = svix_member_value(buf_span(&x->application), "began");
    usec latest = clock_wall() + 365 * DAY;
    usec after = MIN(svix_time_of(parsed_member(x->query, "after"), -MILLISECOND), latest);
    usec since = MAX(svix_time_of(began, 0), after + MILLISECOND);
    usec before = svix_time_of(parsed_member(x->query, "before"), latest);

    if (since > 0)
        set_time(arguments, "since", since);
    if (before < latest)
        set_time(arguments, "until", before + MILLISECOND - 1);
    json_decref(began);
}

json_t *svix_page_column_new(const struct svix_exchange *x, const char *name)
{
    struct span rest = buf_span(&x->page);
    json_t *column = NULL;

    for (struct span row; scan_element(&rest, &row);) {
        column = column ? column : mem_check(json_array());
        json_array_append_new(column, svix_member_value(row, name));
    }
    return column;
}

/* Shows the rows in the order in which they were listed, and gives their number. */
static size_t show_rows(struct buf shown[static SVIX_MAX_LIMIT], struct svix_exchange *x,
                        const struct svix_list *list, struct span details)
{
    struct span rest = buf_span(&x->page);
    bool has_details = details.data != NULL;
    size_t count = 0;

    for (struct span row, own = {0}; scan_element(&rest, &row); count++) {
        if (count == SVIX_MAX_LIMIT || (has_details && !scan_element(&details, &own))) {
            x->has_more = true;
            break;
        }
        if (list->show)
            list->show(&shown[count], x, row, own);
        else
            svix_add_object(&shown[count], row, list->view);
    }
    return count;
}

static void add_iterators(struct buf *out, const struct svix_list *list, const struct buf *first,
                          const struct buf *last)
{
    const char *id = list->id ? list->id : "id";

    buf_add_text(out, "\"iterator\":");
    buf_add_span(out, svix_member(buf_span(last), id));
    buf_add_text(out, ",\"prevIterator\":\"-");
    buf_add_span(out, span_after(svix_member(buf_span(first), id), 1));
}

static void answer_page(struct svix_exchange *x, struct span details)
{
    const struct svix_list *list = x->list;
    struct buf shown[SVIX_MAX_LIMIT] = {0};
    size_t count = show_rows(shown, x, list, details);
    bool backwards = goes_backwards(x, list);
    struct buf *out = &x->answer;

    buf_add_text(out, "{\"data\":[");
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buf_add_char(out, ',');
        buf_add_span(out, buf_span(&shown[backwards ? count - 1 - i : i]));
    }
    buf_printf(out, "],\"done\":%s,", x->has_more ? "false" : "true");
    if (count == 0)
        buf_add_text(out, "\"iterator\":null");
    else if (backwards)
        add_iterators(out, list, &shown[count - 1], &shown[0]);
    else
        add_iterators(out, list, &shown[0], &shown[count - 1]);
    buf_add_char(out, '}');
    for (size_t i = 0; i < count; i++)
        buf_free(&shown[i]);
    svix_answer(x, 200);
}

static void on_listed(struct svix_exchange *x, struct span rows)
{
    buf_add_span(&x->page, rows);
    x->has_more = x->result->next_position.data != NULL;
    if (x->list->describe)
        x->list->describe(x, answer_page);
    else
        answer_page(x, span_of(NULL));
}

void svix_give_page(struct svix_exchange *x, const struct svix_list *list, json_t *arguments)
{
    svix_copy(mem_check(arguments), "limit", x->query, "limit");
    json_object_set_new(arguments, "ascending",
                        json_boolean(is_ascending(x, list) != goes_backwards(x, list)));
    if (list->by_time)
        set_times(arguments, x);
    x->list = list;
    svix_run(x, list->op, arguments, on_listed);
}

void svix_give_empty_page(struct svix_exchange *x)
{
    buf_add_text(&x->answer, "{\"data\":[],\"done\":true,\"iterator\":null}");
    svix_answer(x, 200);
}
