/* The names that an expression has bound, and guesses at misspelt ones. */
#ifndef MAT_FN_SCOPE_H
#define MAT_FN_SCOPE_H

#include "fn/lexer.h"

typedef struct named named;

/* A hash table, which starts as zeros but for its heap. */
typedef struct {
    mat_device *heap;
    named *slots;
    size_t count, capacity;
} scope;

/* Binds `name`, or binds it anew. */
mat_status scope_bind(scope *s, const token *name, int32_t value);

/* Its value, or NONE. */
int32_t scope_find(const scope *s, const token *name);

void scope_free(scope *s);

/* The bound name, or the function, that is spelt most like `name`. Its length is 0 if none is close. */
token scope_nearest(const scope *s, const token *name);
token nearest_function(const token *name);

#endif
