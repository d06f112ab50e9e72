#include "ledger.h"

#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct ledger *ledger_map(int fd)
{
    struct stat file;

    if (fstat(fd, &file) != 0)
        err(EXIT_FAILURE, "the ledger");
    if ((size_t)file.st_size != sizeof(struct ledger))
        errx(EXIT_FAILURE, "the ledger's size is wrong: ledger.py and ledger.h must agree");

    void *ledger = mmap(NULL, sizeof(struct ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ledger == MAP_FAILED)
        err(EXIT_FAILURE, "mapping the ledger");
    return ledger;
}
