/* What every BLAS call checks. */
#include "blas/product.h"

bool blas_check(call *c, const product *p, bool halves) {
    mat_dtype dtype = p->a.dtype;
    return call_require(c, dtype_is_float(dtype) && (halves || !dtype_is_half(dtype)), MAT_ERR_TYPE,
                        "it takes %s, but an operand is %s", halves ? "floating-point types" : "f32 or f64",
                        dtypes[dtype].name) &&
           call_require(c, p->b.dtype == dtype, MAT_ERR_TYPE, "the operands are %s and %s, but must be of one type",
                        dtypes[dtype].name, dtypes[p->b.dtype].name) &&
           call_require(c, matrix_is_single(&p->alpha), MAT_ERR_SHAPE, "alpha is " SHAPE " and not 1x1",
                        SHAPE_OF(&p->alpha)) &&
           call_require(c, matrix_is_single(&p->beta), MAT_ERR_SHAPE, "beta is " SHAPE " and not 1x1",
                        SHAPE_OF(&p->beta));
}

bool blas_begin(call *c, product *p, const char *name, mat_matrix **out, const mat_matrix *a, const mat_matrix *b,
                const mat_matrix *alpha, const mat_matrix *beta, bool halves) {
    p->alpha = scalar_or(alpha, 1);
    p->beta = scalar_or(beta, 0);
    if (!call_begin(c, name, out, OPERANDS(a, b, &p->alpha, &p->beta))) return false;
    p->a = *a;
    p->b = *b;
    return blas_check(c, p, halves);
}

bool blas_output(call *c, product *p, mat_matrix *out, int64_t rows, int64_t cols) {
    bool fresh = matrix_is_blank(out);
    call_require(c, !fresh || is_host_value(&p->beta, 0), MAT_ERR_ARGUMENT,
                 "a beta other than 0 needs an output to update");
    if (call_output(c, out, p->a.dtype, rows, cols) && fresh && p->one_triangle) call_fill(c, out, AT(weak_integer(0)));
    p->c = *out;
    return call_ok(c);
}

bool blas_set_uplo(call *c, product *p, mat_uplo uplo) {
    p->upper = uplo == MAT_UPPER;
    return call_require(c, uplo == MAT_LOWER || uplo == MAT_UPPER, MAT_ERR_ARGUMENT, "there is no triangle %d", uplo);
}
