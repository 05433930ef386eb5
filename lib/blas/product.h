/* The one path from row-major views to a backend's column-major routines. */
#ifndef MAT_BLAS_PRODUCT_H
#define MAT_BLAS_PRODUCT_H

#include "run/call.h"

/* One of the first six routines, in terms of the views that the caller passed. */
typedef struct {
    int32_t kind;
    mat_matrix a, b, c; /* For trmm and trsm, `b` is what `c` starts as. */
    mat_matrix alpha, beta;
    bool upper, right, unit;
    bool one_triangle;                     /* Only the `upper` or the lower triangle of `c` is written. */
    int64_t batch, a_step, b_step, c_step; /* A batch of 0 is one product. */
} product;

/* Computes it, for operands of one type and any strides and overlap, and for scalars on the host or the device. */
void product_run(call *c, const product *p);

/* `p->c = alpha * value + beta * p->c`, in its triangle if it has one, where a zero factor hides its term. */
void product_merge(call *c, const product *p, const mat_matrix *value);

/* Whether the views of `p` can go to a routine as they are. */
bool product_is_direct(const product *p);

/* Whether the routine computes the transposed product, in which a gemm's operands change places. */
bool product_swaps(const product *p);

/* Sets every field of the routine for a direct product. */
void product_routine(mat_routine *out, const call *c, const product *p);

/* Submits that routine. `bias` is NULL unless it has an epilogue. */
void product_submit(call *c, const product *p, const mat_routine *routine, const mat_matrix *bias);

/* Adds a bias and an activation to a gemm of the row-major `out`, if the device does those itself. */
bool routine_add_epilogue(mat_routine *routine, mat_device *device, const mat_matrix *out, const mat_matrix *bias,
                          mat_activation activation);

/* "x, bias -> ..." for each activation. */
extern const char *const epilogue_texts[MAT_ACTIVATION_GELU_TANH + 1];

/* Matrix `index` of a strided batch, and a vector that spans all `count` of them. */
mat_matrix batch_member(const mat_matrix *first, int64_t step, int64_t index);
mat_matrix batch_span(const mat_matrix *first, int64_t step, int64_t count);

/* Starts a BLAS call: checks the operands' types and the scalars, and sets those and the first two operands in `p`.
 * `halves` admits f16 and bf16. */
bool blas_begin(call *c, product *p, const char *name, mat_matrix **out, const mat_matrix *a, const mat_matrix *b,
                const mat_matrix *alpha, const mat_matrix *beta, bool halves);

/* The checks of `blas_begin`, for a call that has begun and a `p` whose operands and scalars are set. */
bool blas_check(call *c, const product *p, bool halves);

/* Makes `out` the product's `c`, allocating it if it is blank. */
bool blas_output(call *c, product *p, mat_matrix *out, int64_t rows, int64_t cols);

bool blas_set_uplo(call *c, product *p, mat_uplo uplo);

static inline bool is_host_value(const mat_matrix *scalar, double value) {
    return !scalar->buffer && scalar_value(scalar) == value;
}

/* `scalar`, or the weak `otherwise` if it is NULL. */
static inline mat_matrix scalar_or(const mat_matrix *scalar, int64_t otherwise) {
    return scalar ? *scalar : weak_integer(otherwise);
}

#endif
