/* A growing string. After running out of memory it stays NULL. */
#ifndef MAT_GPU_TEXT_H
#define MAT_GPU_TEXT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *chars;
    size_t length, capacity;
    bool failed;
} text;

void put(text *t, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_free(text *t);

#endif
