/* A growing list of instructions in which equal ones are shared. Expressions pass through three of them: untyped
 * from the parser, typed, and one for each kernel. */
#ifndef MAT_FN_CODE_H
#define MAT_FN_CODE_H

#include <mat/work.h>

enum { NONE = -1 };

typedef struct {
    mat_device *heap;
    mat_instr *instrs;
    int32_t count, capacity, limit;
    int32_t *index;    /* Open addressing over twice the capacity; an entry is a place plus one. */
    mat_status status; /* The first failure. After it, adding returns 0 and instruction 0 stays readable. */
} code;

mat_status code_init(code *c, mat_device *heap, int32_t limit);
void code_free(code *c);

/* The place of `instr`, which is added unless it is there. */
int32_t code_add(code *c, mat_instr instr);

static inline mat_instr instr_of(int op, mat_dtype dtype, int32_t a, int32_t b, int32_t c, uint64_t bits) {
    return (mat_instr){.op = (uint16_t)op, .dtype = (uint8_t)dtype, .args = {a, b, c}, .bits = bits};
}

static inline mat_instr leaf_of(int op, mat_dtype dtype, uint64_t bits) {
    return instr_of(op, dtype, NONE, NONE, NONE, bits);
}

#endif
