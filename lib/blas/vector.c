/* The routines that are no products: level 1, the rank-one updates and geam. Each is one program. */
#include "blas/product.h"

static mat_status reduce(const char *name, mat_matrix **out, const char *text, const mat_matrix *x) {
    call c;
    if (blas_begin(&c, &(product){0}, name, out, x, x, NULL, NULL, false)) EVAL(&c, c.out[0], text, x);
    return call_end(&c);
}

mat_status mat_blas_amax(mat_matrix **out, const mat_matrix *x) {
    return reduce(CALLER, out, "x -> argmax(abs(x))", x);
}
mat_status mat_blas_amin(mat_matrix **out, const mat_matrix *x) {
    return reduce(CALLER, out, "x -> argmin(abs(x))", x);
}
mat_status mat_blas_asum(mat_matrix **out, const mat_matrix *x) { return reduce(CALLER, out, "x -> sum(abs(x))", x); }
mat_status mat_blas_nrm2(mat_matrix **out, const mat_matrix *x) { return reduce(CALLER, out, "x -> norm(x)", x); }

/* `x` in the shape of `like`, which it has already unless one is a row and the other a column. */
static mat_matrix oriented(call *c, const mat_matrix *x, const mat_matrix *like) {
    if (matrix_is_blank(like)) return *x;
    mat_matrix turned = view_turned(x, matrix_is_vector(x) && !same_shape(x, like));
    call_require(c, same_shape(&turned, like), MAT_ERR_SHAPE, "the shapes " SHAPE " and " SHAPE " differ", SHAPE_OF(x),
                 SHAPE_OF(like));
    return turned;
}

mat_status mat_blas_dot(mat_matrix **out, const mat_matrix *x, const mat_matrix *y) {
    call c;
    if (blas_begin(&c, &(product){0}, CALLER, out, x, y, NULL, NULL, false))
        EVAL(&c, c.out[0], "x, y -> sum(x * y)", x, AT(oriented(&c, y, x)));
    return call_end(&c);
}

mat_status mat_blas_copy(mat_matrix **out, const mat_matrix *x) {
    call c;
    if (blas_begin(&c, &(product){0}, CALLER, out, x, x, NULL, NULL, false))
        call_copy(&c, c.out[0], AT(oriented(&c, x, c.out[0])));
    return call_end(&c);
}

mat_status mat_blas_scal(mat_matrix **out, const mat_matrix *x, const mat_matrix *alpha) {
    call c;
    product p = {0};
    if (blas_begin(&c, &p, CALLER, out, x, x, alpha, NULL, false))
        EVAL(&c, c.out[0], "x, alpha -> _cast_like(alpha, x) * x", AT(oriented(&c, x, c.out[0])), &p.alpha);
    return call_end(&c);
}

mat_status mat_blas_swap(mat_matrix *x, mat_matrix *y) {
    call c;
    mat_matrix *outputs[] = {x, y};
    if (call_begin_on(&c, CALLER, NULL, outputs, 2, OPERANDS(x, y)) &&
        blas_check(&c, &(product){.a = *x, .b = *y, .alpha = weak_integer(1), .beta = weak_integer(0)}, false)) {
        mat_matrix partner = oriented(&c, y, x);
        call_apply(&c, &(formula){"x, y -> y, x", 0, 2, 2}, (mat_matrix *[]){x, &partner},
                   (const mat_matrix *[]){x, &partner});
    }
    return call_end(&c);
}

/* What an update adds to: the output, which is allocated and counts as zeros if it is blank. */
static mat_matrix updated(call *c, mat_dtype dtype, int64_t rows, int64_t cols) {
    bool fresh = matrix_is_blank(c->out[0]);
    call_output(c, c->out[0], dtype, rows, cols);
    return fresh ? host_scalar(dtype, &(uint64_t){0}, ROLE_SCALAR) : *c->out[0];
}

#define UPDATE(parameters) "old, a, " parameters " -> alpha = _cast_like(a, x);"

mat_status mat_blas_axpy(mat_matrix **out, const mat_matrix *x, const mat_matrix *alpha) {
    call c;
    product p = {0};
    if (blas_begin(&c, &p, CALLER, out, x, x, alpha, NULL, false)) {
        mat_matrix term = oriented(&c, x, c.out[0]);
        EVAL(&c, c.out[0], UPDATE("x") "where(alpha == 0, old, old + alpha * x)",
             AT(updated(&c, x->dtype, term.rows, term.cols)), &p.alpha, &term);
    }
    return call_end(&c);
}

static bool require_vectors(call *c, const mat_matrix *x, const mat_matrix *y) {
    const mat_matrix *odd = matrix_is_vector(x) ? y : x;
    return call_require(c, matrix_is_vector(odd), MAT_ERR_SHAPE, "a " SHAPE " matrix is no vector", SHAPE_OF(odd));
}

static mat_matrix view_row(const mat_matrix *x) { return view_turned(x, x->rows != 1); }

mat_status mat_blas_ger(mat_matrix **out, const mat_matrix *x, const mat_matrix *y, const mat_matrix *alpha) {
    call c;
    product p = {0};
    if (blas_begin(&c, &p, CALLER, out, x, y, alpha, NULL, false) && require_vectors(&c, x, y))
        EVAL(&c, c.out[0], UPDATE("x, y") "where(alpha == 0, old, old + alpha * x * y)",
             AT(updated(&c, x->dtype, matrix_count(x), matrix_count(y))), &p.alpha, AT(view_column(x)),
             AT(view_row(y)));
    return call_end(&c);
}

#define SYMMETRIC(term) \
    UPDATE("upper, x, xt, y, yt") "where((alpha != 0) & ((col(xt) - row(x)) * upper >= 0), old + " term ", old)"

static mat_status symmetric_update(const char *name, mat_matrix **out, const char *text, const mat_matrix *x,
                                   const mat_matrix *y, const mat_matrix *alpha, mat_uplo uplo) {
    call c;
    product p = {0};
    if (blas_begin(&c, &p, name, out, x, y, alpha, NULL, false) && require_vectors(&c, x, y) &&
        blas_set_uplo(&c, &p, uplo)) {
        mat_matrix first = view_column(x), second = oriented(&c, y, &first);
        EVAL(&c, c.out[0], text, AT(updated(&c, x->dtype, first.rows, first.rows)), &p.alpha,
             AT(weak_integer(p.upper ? 1 : -1)), &first, AT(view_transposed(&first)), &second,
             AT(view_transposed(&second)));
    }
    return call_end(&c);
}

mat_status mat_blas_syr(mat_matrix **out, const mat_matrix *x, const mat_matrix *alpha, mat_uplo uplo) {
    return symmetric_update(CALLER, out, SYMMETRIC("alpha * x * xt"), x, x, alpha, uplo);
}

mat_status mat_blas_syr2(mat_matrix **out, const mat_matrix *x, const mat_matrix *y, const mat_matrix *alpha,
                         mat_uplo uplo) {
    return symmetric_update(CALLER, out, SYMMETRIC("alpha * x * yt + alpha * y * xt"), x, y, alpha, uplo);
}

mat_status mat_blas_geam(mat_matrix **out, const mat_matrix *a, const mat_matrix *b, const mat_matrix *alpha,
                         const mat_matrix *beta) {
    call c;
    product p = {0};
    if (blas_begin(&c, &p, CALLER, out, a, b, alpha, beta, false) &&
        call_require(&c, same_shape(a, b), MAT_ERR_SHAPE, "a is " SHAPE ", but b is " SHAPE, SHAPE_OF(a), SHAPE_OF(b)))
        EVAL(&c, c.out[0],
             "a, b, s, t -> alpha = _cast_like(s, a); beta = _cast_like(t, a);"
             "where(alpha == 0, 0, alpha * a) + where(beta == 0, 0, beta * b)",
             a, b, &p.alpha, &p.beta);
    return call_end(&c);
}
