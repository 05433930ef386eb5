/* The tokens of expressions and signatures. */
#ifndef MAT_FN_LEXER_H
#define MAT_FN_LEXER_H

#include "core/error.h"

#include <stdbool.h>

typedef enum { TOKEN_END, TOKEN_NAME, TOKEN_NUMBER, TOKEN_SYMBOL } token_kind;

typedef struct {
    token_kind kind;
    const char *start;
    size_t length;
    mat_dtype dtype; /* Of a number: i64, u64 if it needs that, or f64. */
    uint64_t bits;
} token;

typedef struct {
    const char *what; /* "expression" or "signature". */
    const char *text;
    token token;
    mat_status status; /* The first failure. After it every token is TOKEN_END. */
} lexer;

/* Reads the first token. */
void lexer_start(lexer *l, const char *what, const char *text);
void lexer_advance(lexer *l);

bool token_is(const token *t, const char *text);

/* Whether the token after this one is `text`. */
bool lexer_next_is(const lexer *l, const char *text);

/* Steps over the token if it is `text`. */
bool lexer_accept(lexer *l, const char *text);

/* The same, but any other token is a failure. */
void lexer_expect(lexer *l, const char *text);

/* Fails, unless it has already, with the column of `at`. */
void lexer_fail(lexer *l, const token *at, const char *format, ...) PRINTF_LIKE(3, 4);

/* Fails because the token is not what is `wanted`. */
void lexer_unexpected(lexer *l, const char *wanted);

/* A token in a message, cut short if it is long: the format's arguments are TOKEN_OF(token). */
#define TOKEN "'%.*s'"
#define TOKEN_OF(t) (int)((t)->length < 64 ? (t)->length : 64), (t)->start

#endif
