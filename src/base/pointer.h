/* pointer.h: JSON Pointers (RFC 6901), such as "/items/0/id". */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Failures are ERROR_INVALID. */
bool pointer_check(struct span pointer, struct error *err) MUST_CHECK;

/* Takes "/STEP" from the start of a checked pointer that is not empty, and gives STEP. */
struct span pointer_take_step(struct span *pointer);

/* `key` is a member's name, unescaped. */
bool pointer_step_names(struct span step, struct span key);

/* SIZE_MAX for a step that is no array index. */
size_t pointer_step_index(struct span step);
