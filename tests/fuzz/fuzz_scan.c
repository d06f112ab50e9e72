/* The scanner accepts and reads what jansson does, and each line it gives is a document. */
#include "../unit/json_oracle.h"
#include "fuzz.h"

static void fuzz(struct span input)
{
    struct scanner scanner;
    struct span line;
    struct span value;
    struct error err;

    assert(oracle_agrees(input));
    if (!scan_open(&scanner, input, &err))
        return;
    while (!scan_done(&scanner) && scan_next(&line, &scanner, 0, &err))
        assert(scan_document(&value, line, 0, &err) && span_equal(value, line));
}
