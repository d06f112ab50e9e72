/* text.h: UTF-8, and making a stranger's bytes safe to show. */
#pragma once

#include "base/buf.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The length of the valid UTF-8 character that starts `text`, or 0. */
size_t text_character_size(struct span text);

bool text_is_utf8(struct span text);
bool text_has_control(struct span text);

/* Whether it is all ASCII, from the space to the tilde. */
bool text_is_printable(struct span text);

/* The text after its byte-order mark, or all of it if there is none. */
struct span text_skip_mark(struct span text);

/* Appends valid UTF-8 without NUL, as PostgreSQL's text needs: other bytes become U+FFFD. */
void text_add_clean(struct buf *out, struct span bytes);

/* Appends a JSON string with its quotes. Bytes that are not UTF-8 become U+FFFD. */
void text_add_json(struct buf *out, struct span bytes);

/* The same without the quotes. */
void text_add_escaped(struct buf *out, struct span bytes);

/* Appends text for an HTML element, or for an attribute between quotes. */
void text_add_html(struct buf *out, struct span text);

/* The edits that turn one into the other, ignoring case: for "did you mean". Only the first 64
 * bytes of each count. */
unsigned text_distance(struct span a, struct span b);

/* Where `name` stands in `names`, which ends with NULL; -1 if it is not there. A stored name may be
 * one that only a later hookd knows, so a caller must expect that. */
int text_index_of(const char *const *names, const char *name);
