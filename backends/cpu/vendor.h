/* libmat-cblas.so is all that links a CBLAS, so that library is loaded only when a large product needs it. */
#ifndef MAT_CPU_VENDOR_H
#define MAT_CPU_VENDOR_H

#include <mat/work.h>
#include <stdbool.h>

typedef struct {
    /* One product, without batch or epilogue, whose sizes fit an int. */
    void (*run)(const mat_routine *routine);
    /* Bracket such calls, and hold the library to that many threads of its own meanwhile. */
    void (*enter)(int threads);
    void (*leave)(void);
    /* Whether it has chosen kernels from before AVX2, as an old OpenBLAS does on a processor that it does not know. */
    bool (*is_outdated)(void);
} vendor_blas;

MAT_API extern const vendor_blas mat_vendor_blas;

#endif
