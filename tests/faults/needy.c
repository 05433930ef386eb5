/* A plugin that cannot load, for want of the library of absent.c. */
#include <mat/backend.h>

const mat_backend *absent_table(void);

const mat_backend *mat_backend_entry(const mat_host *host) {
    (void)host;
    return absent_table();
}
