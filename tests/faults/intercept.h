/* Stands between the calling thread and the allocator, mmap and pthread_create. */
#ifndef MAT_TESTS_INTERCEPT_H
#define MAT_TESTS_INTERCEPT_H

#include <stdbool.h>

typedef struct {
    int allocations, mappings, threads; /* By any code. */
    int own;                            /* The allocations and mappings of libmat and its plugins, */
    int live;                           /* and how many of those allocations have not been freed. */
    bool failed;
} interceptions;

/* Starts counting from zero. Request number `doomed` of libmat's own fails, counted from 1; none does for 0. */
void intercept_begin(int doomed);
interceptions intercept_end(void);

#endif
