/* For test plugins that borrow the CPU's slots. */
#ifndef MAT_TESTS_CPU_TABLE_H
#define MAT_TESTS_CPU_TABLE_H

#include <dlfcn.h>
#include <mat/backend.h>

static inline const mat_backend *cpu_table(const mat_host *host) {
    void *library = dlopen(BUILD_FOLDER "/mat-cpu.so", RTLD_LAZY);
    const mat_backend *(*enter)(const mat_host *);
    *(void **)&enter = library ? dlsym(library, "mat_backend_entry") : NULL;
    return enter ? enter(host) : NULL;
}

#endif
