/* Products with a vector, or with a symmetric or triangular matrix. A vector is a matrix of one column. */
#include "blas/product.h"

static bool require_square(call *c, const mat_matrix *a) {
    return call_require(c, a->rows == a->cols, MAT_ERR_SHAPE, "a is " SHAPE " and not square", SHAPE_OF(a));
}

static void times_vector(call *c, product *p) {
    mat_matrix *out = c->out[0];
    if (p->kind != MAT_ROUTINE_GEMM) require_square(c, &p->a);
    call_require(c, matrix_is_vector(&p->b) && matrix_count(&p->b) == p->a.cols, MAT_ERR_SHAPE,
                 "a is " SHAPE " and needs a vector of %" PRId64 ", but x is " SHAPE, SHAPE_OF(&p->a), p->a.cols,
                 SHAPE_OF(&p->b));
    p->b = view_column(&p->b);
    bool is_row = !matrix_is_blank(out) && out->rows == 1 && out->cols == p->a.rows;
    if (blas_output(c, p, is_row ? AT(view_transposed(out)) : out, p->a.rows, 1)) product_run(c, p);
}

mat_status mat_blas_gemv(mat_matrix **out, const mat_matrix *a, const mat_matrix *x, const mat_matrix *alpha,
                         const mat_matrix *beta) {
    call c;
    product p = {.kind = MAT_ROUTINE_GEMM};
    if (blas_begin(&c, &p, CALLER, out, a, x, alpha, beta, false)) times_vector(&c, &p);
    return call_end(&c);
}

mat_status mat_blas_symv(mat_matrix **out, const mat_matrix *a, const mat_matrix *x, const mat_matrix *alpha,
                         const mat_matrix *beta, mat_uplo uplo) {
    call c;
    product p = {.kind = MAT_ROUTINE_SYMM};
    if (blas_begin(&c, &p, CALLER, out, a, x, alpha, beta, false) && blas_set_uplo(&c, &p, uplo)) times_vector(&c, &p);
    return call_end(&c);
}

static mat_status triangular_vector(const char *name, product p, mat_matrix **out, const mat_matrix *a,
                                    const mat_matrix *x, mat_uplo uplo) {
    call c;
    if (blas_begin(&c, &p, name, out, a, x, NULL, NULL, false) && blas_set_uplo(&c, &p, uplo)) times_vector(&c, &p);
    return call_end(&c);
}

mat_status mat_blas_trmv(mat_matrix **out, const mat_matrix *a, const mat_matrix *x, mat_uplo uplo, int32_t unit) {
    return triangular_vector(CALLER, (product){.kind = MAT_ROUTINE_TRMM, .unit = unit}, out, a, x, uplo);
}

mat_status mat_blas_trsv(mat_matrix **out, const mat_matrix *a, const mat_matrix *x, mat_uplo uplo, int32_t unit) {
    return triangular_vector(CALLER, (product){.kind = MAT_ROUTINE_TRSM, .unit = unit}, out, a, x, uplo);
}

static mat_status one_sided(const char *name, product p, mat_matrix **out, const mat_matrix *a, const mat_matrix *b,
                            const mat_matrix *alpha, const mat_matrix *beta, mat_side side, mat_uplo uplo) {
    call c;
    p.right = side == MAT_RIGHT;
    if (blas_begin(&c, &p, name, out, a, b, alpha, beta, false) && blas_set_uplo(&c, &p, uplo) &&
        require_square(&c, a) &&
        call_require(&c, side == MAT_LEFT || side == MAT_RIGHT, MAT_ERR_ARGUMENT, "there is no side %d", side) &&
        call_require(&c, a->rows == (p.right ? b->cols : b->rows), MAT_ERR_SHAPE,
                     "a is " SHAPE " and does not fit on the %s of b, which is " SHAPE, SHAPE_OF(a),
                     p.right ? "right" : "left", SHAPE_OF(b)) &&
        blas_output(&c, &p, c.out[0], b->rows, b->cols))
        product_run(&c, &p);
    return call_end(&c);
}

mat_status mat_blas_symm(mat_matrix **out, const mat_matrix *a, const mat_matrix *b, const mat_matrix *alpha,
                         const mat_matrix *beta, mat_side side, mat_uplo uplo) {
    return one_sided(CALLER, (product){.kind = MAT_ROUTINE_SYMM}, out, a, b, alpha, beta, side, uplo);
}

mat_status mat_blas_trmm(mat_matrix **out, const mat_matrix *a, const mat_matrix *b, const mat_matrix *alpha,
                         mat_side side, mat_uplo uplo, int32_t unit) {
    return one_sided(CALLER, (product){.kind = MAT_ROUTINE_TRMM, .unit = unit}, out, a, b, alpha, NULL, side, uplo);
}

mat_status mat_blas_trsm(mat_matrix **out, const mat_matrix *a, const mat_matrix *b, const mat_matrix *alpha,
                         mat_side side, mat_uplo uplo, int32_t unit) {
    return one_sided(CALLER, (product){.kind = MAT_ROUTINE_TRSM, .unit = unit}, out, a, b, alpha, NULL, side, uplo);
}

static mat_status rank_update(const char *name, int32_t kind, mat_matrix **out, const mat_matrix *a,
                              const mat_matrix *b, const mat_matrix *alpha, const mat_matrix *beta, mat_uplo uplo) {
    call c;
    product p = {.kind = kind, .one_triangle = true};
    if (blas_begin(&c, &p, name, out, a, b, alpha, beta, false) && blas_set_uplo(&c, &p, uplo) &&
        call_require(&c, same_shape(a, b), MAT_ERR_SHAPE, "a is " SHAPE ", but b is " SHAPE, SHAPE_OF(a),
                     SHAPE_OF(b)) &&
        blas_output(&c, &p, c.out[0], a->rows, a->rows)) {
        if (kind == MAT_ROUTINE_GEMM) p.b = view_transposed(b);
        product_run(&c, &p);
    }
    return call_end(&c);
}

mat_status mat_blas_syrk(mat_matrix **out, const mat_matrix *a, const mat_matrix *alpha, const mat_matrix *beta,
                         mat_uplo uplo) {
    return rank_update(CALLER, MAT_ROUTINE_SYRK, out, a, a, alpha, beta, uplo);
}

mat_status mat_blas_syr2k(mat_matrix **out, const mat_matrix *a, const mat_matrix *b, const mat_matrix *alpha,
                          const mat_matrix *beta, mat_uplo uplo) {
    return rank_update(CALLER, MAT_ROUTINE_SYR2K, out, a, b, alpha, beta, uplo);
}

mat_status mat_blas_syrkx(mat_matrix **out, const mat_matrix *a, const mat_matrix *b, const mat_matrix *alpha,
                          const mat_matrix *beta, mat_uplo uplo) {
    return rank_update(CALLER, MAT_ROUTINE_GEMM, out, a, b, alpha, beta, uplo);
}
