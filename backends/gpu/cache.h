/* Compiled kernels on disk. The cache is only ever a shortcut: whatever goes wrong with it reads as a miss. */
#ifndef MAT_GPU_CACHE_H
#define MAT_GPU_CACHE_H

#include <stddef.h>

typedef struct {
    const char *compiler; /* Its version and options, and the device. */
    const char *source;
} cache_key;

/* The binary, in memory from the host's `alloc`, or NULL. */
void *cache_load(size_t *size, const cache_key *key);

void cache_store(const cache_key *key, const void *binary, size_t size);

#endif
