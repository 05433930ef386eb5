/* From an expression's text to untyped code. */
#ifndef MAT_FN_PARSE_H
#define MAT_FN_PARSE_H

#include "fn/code.h"

#include <stdbool.h>

/* Parameters are MAT_OP_LOAD, literals MAT_OP_CONSTANT and results MAT_OP_STORE; composites are written out. */
typedef struct {
    code code;
    int32_t input_count, output_count;
} syntax;

/* `builtin` admits the op table's private names. The code is to be freed whatever the status. */
mat_status parse_expression(syntax *out, mat_device *heap, const char *text, bool builtin);

#endif
