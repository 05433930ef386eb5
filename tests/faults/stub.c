/* The CPU's table under another name, spoiled in the way that STUB_FAULT names. */
#include "support/cpu_table.h"

#include <stdlib.h>
#include <string.h>

static int asked(const char *fault) {
    const char *value = getenv("STUB_FAULT");
    return value && !strcmp(value, fault);
}

const mat_backend *mat_backend_entry(const mat_host *host) {
    static struct {
        mat_backend known;
        char newer[256];
    } table;
    mat_backend *t = &table.known;
    *t = *cpu_table(host);
    t->name = asked("taken") ? "cpu" : asked("misnamed") ? "Stub!" : "stub";
    t->abi_major += asked("major");
    if (asked("incomplete")) t->read = NULL;
    if (asked("tiny")) t->size = offsetof(mat_backend, read);
    if (asked("oldest")) t->size = offsetof(mat_backend, synchronize);
    if (asked("older")) t->size = offsetof(mat_backend, launch);
    memset((char *)&table + t->size, 0xff, sizeof table - t->size);
    if (asked("newer")) t->size = sizeof table;
    return asked("refuses") ? NULL : t;
}
