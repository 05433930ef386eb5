#include "device/arena.h"

struct arena_block {
    _Alignas(ARENA_ALIGNMENT) size_t size; /* With this header. */
    arena_block *next;                     /* While it is free. */
};

static arena_block *after(arena_block *block, size_t bytes) { return block + bytes / sizeof *block; }

void arena_init(arena *a, void *memory, size_t size) {
    *a = (arena){.free = memory, .size = size - size % sizeof(arena_block)};
    *a->free = (arena_block){.size = a->size};
}

void *arena_alloc(arena *a, size_t bytes) {
    if (bytes > a->size) return NULL;
    size_t size = (bytes + 2 * sizeof(arena_block) - 1) / sizeof(arena_block) * sizeof(arena_block);
    for (arena_block **link = &a->free; *link; link = &(*link)->next) {
        arena_block *block = *link;
        if (block->size < size) continue;
        *link = block->next;
        if (block->size > size) {
            *link = after(block, size);
            **link = (arena_block){.size = block->size - size, .next = block->next};
            block->size = size;
        }
        return block + 1;
    }
    return NULL;
}

static void merge_with_next(arena_block *block) {
    if (!block->next || after(block, block->size) != block->next) return;
    block->size += block->next->size;
    block->next = block->next->next;
}

void arena_free(arena *a, void *memory) {
    arena_block *block = (arena_block *)memory - 1, *before = NULL, **link = &a->free;
    while (*link && *link < block) {
        before = *link;
        link = &before->next;
    }
    block->next = *link;
    *link = block;
    merge_with_next(block);
    if (before) merge_with_next(before);
}

size_t arena_largest(const arena *a) {
    size_t largest = sizeof(arena_block);
    for (const arena_block *block = a->free; block; block = block->next)
        if (block->size > largest) largest = block->size;
    return largest - sizeof(arena_block);
}
