/* call.h: the usual ways in which a handler carries a call out, and ends it. */
#pragma once

#include "ops/call_state.h"

/* Runs `query`, and the operation's `then` if it has one, in the turn of the call's tenant. A
 * failure ends the call, so `next` gets only a result that was committed. */
void op_query(struct op_call *call, const struct sql_query *query, op_step *next);

/* The same for a handler that deals with failures itself. */
void op_try_query(struct op_call *call, const struct sql_query *query, op_step *next);

/* These end the call, which may then be freed at any moment. They free the body. */
void op_finish(struct op_call *call, struct op_result *result);
void op_fail(struct op_call *call, const struct error *err);

/* Sets the error OP_NO_SUCH_OBJECT, and returns false. */
bool op_refuse_object(struct error *err);

/* Sets the error for work that was dropped as the daemon stops, and returns false. */
bool op_refuse_while_stopping(struct error *err);

/* Ends a call whose event the shaper or the fingerprinter had no room for. */
void op_fail_as_overloaded(struct op_call *call);

/* Gives the first row of the last statement. If there is none, fails the call and returns false. */
bool op_find_row(struct db_rows *row, struct op_call *call,
                 const struct db_result *result) MUST_CHECK;

/* A step that ends the call with that row. */
op_step op_finish_with_row;

/* Handlers that run the operation's `sql`, and give its row, or nothing if the row is there. */
op_handler op_give_row;
op_handler op_give_nothing;

/* The handler of an operation that has nothing to do. */
op_handler op_do_nothing;
