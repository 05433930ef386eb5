/* Stands for a vendor's library: a plugin links it, under a soname that no file has. */
#include <mat/backend.h>

const mat_backend *absent_table(void) { return NULL; }
