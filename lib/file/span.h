/* A stretch of a file's text. The whole text ends with a NUL, so the byte at `end` can always be read. */
#ifndef MAT_FILE_SPAN_H
#define MAT_FILE_SPAN_H

#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *start, *end;
} span;

/* <ctype.h> follows the locale. */
static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

static inline bool span_is_empty(span s) { return s.start == s.end; }

/* The length of `prefix` if the text at `at` starts with it, and else 0. */
static inline size_t prefix_length(const char *at, const char *prefix) {
    return strncmp(at, prefix, strlen(prefix)) ? 0 : strlen(prefix);
}

/* Whether it is `word`, which is in lower case, in any case. */
bool span_is(span s, const char *word);

typedef struct {
    char text[64];
} excerpt;

/* Its start in printable ASCII, so that a message shows what is invisible and is valid in any encoding. */
excerpt span_excerpt(span s);

#endif
