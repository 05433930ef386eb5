/* Plans: typed code cut into kernels for one pattern of broadcasting. The caller holds the device's lock. */
#ifndef MAT_FN_PLAN_H
#define MAT_FN_PLAN_H

#include "fn/code.h"

#include <mat/fn.h>
#include <stdbool.h>

enum {
    MAX_KERNEL_OPERANDS = 160,
    MAX_PLAN_OPERANDS = MAT_MAX_INPUTS + MAT_MAX_OUTPUTS + MAT_MAX_EXPRESSION_REDUCTIONS
};

/* Rows longer than this do not stay in cache between the passes of one kernel, which therefore become several. */
enum { LONGEST_FUSED_ROW = 1 << 17 };

/* All that planning needs to know of the operands' shapes. */
typedef struct {
    uint64_t varies; /* Two bits for each input: the axes along which it has the domain's size. */
    uint8_t empty;   /* The axes of size 0. */
    bool long_rows;
} pattern;

typedef struct {
    int64_t rows, cols;
    pattern pattern;
} domain;

/* Broadcasts the inputs together. */
mat_status domain_of(domain *out, const mat_matrix *const *inputs, int32_t count);

static inline int64_t domain_rows(const domain *d, unsigned varies) { return varies & MAT_VARIES_ROWS ? d->rows : 1; }
static inline int64_t domain_cols(const domain *d, unsigned varies) { return varies & MAT_VARIES_COLS ? d->cols : 1; }

/* A program and what backends have made of it. Equal programs on a device share one. */
typedef struct plan_kernel {
    struct plan_kernel *next, **link;
    int32_t refs;
    mat_program program;
    bool declined;
    void *compiled, *compiled_for_host;
    mat_instr instrs[];
} plan_kernel;

mat_status kernel_intern(plan_kernel **out, mat_device *device, const mat_program *program);

/* The same program over the transposed domain. */
mat_status kernel_turned(plan_kernel **out, mat_device *device, const plan_kernel *k);
void kernel_release(mat_device *device, plan_kernel *k);

/* Where a kernel's operand comes from. A plan's operands are its inputs, then its outputs, then its scratch. */
typedef struct {
    enum { BIND_READ, BIND_WRITE, BIND_TABLE, BIND_SCALAR, BIND_COUNT } kind;
    uint8_t operand, dtype;
    uint8_t varies; /* For a count, the axes that it counts. */
    bool checked;
} binding;

typedef struct {
    plan_kernel *kernels[2]; /* As planned, and turned once that is needed. */
    binding *bindings;
    int32_t binding_count;
    int32_t leader; /* The full-sized binding whose layout matters most, or NONE. */
    uint8_t domain;
    bool turns;    /* It may run over the transposed domain. */
    bool flattens; /* It cannot tell one row from the next. */
} plan_step;

typedef struct {
    uint8_t dtype, varies;
} plan_result;

typedef struct plan {
    int32_t refs;
    mat_instr *typed; /* Kept so that a graph can fuse it. */
    int32_t typed_count, input_count, output_count, scratch_count;
    plan_result results[MAT_MAX_OUTPUTS + MAT_MAX_EXPRESSION_REDUCTIONS]; /* The outputs, then the scratch. */
    uint32_t reads;         /* A bit for each input whose elements are read. */
    uint32_t written_early; /* A bit for each output that is written before the last step. */
    bool checks_scalars;
    plan_step *steps;
    int32_t step_count;
} plan;

mat_status plan_create(plan **out, mat_device *device, const code *typed, int32_t input_count, pattern shapes);
void plan_release(mat_device *device, plan *p);

#endif
