/* The routines in one precision. Fortran passes everything by address; the strings' hidden lengths are not needed. */
#define BLAS(name) NAME(, LETTER, name)

int NAME(i, LETTER, amax)(const int *n, REAL *x, const int *incx) {
    BEGIN(DTYPE);
    /* BLAS answers 0 for an empty vector, which libmat refuses as NumPy does. */
    return *n > 0 ? 1 + (int)RESULT(amax, vector(x, *n, *incx)) : 0;
}

REAL BLAS(asum)(const int *n, REAL *x, const int *incx) {
    BEGIN(DTYPE);
    return (REAL)RESULT(asum, vector(x, *n, *incx));
}

REAL BLAS(nrm2)(const int *n, REAL *x, const int *incx) {
    BEGIN(DTYPE);
    return (REAL)RESULT(nrm2, vector(x, *n, *incx));
}

REAL BLAS(dot)(const int *n, REAL *x, const int *incx, REAL *y, const int *incy) {
    BEGIN(DTYPE);
    return (REAL)RESULT(dot, vector(x, *n, *incx), vector(y, *n, *incy));
}

void BLAS(axpy)(const int *n, const REAL *alpha, REAL *x, const int *incx, REAL *y, const int *incy) {
    BEGIN(DTYPE);
    UPDATE(vector(y, *n, *incy), axpy, vector(x, *n, *incx), scalar(alpha));
}

void BLAS(copy)(const int *n, REAL *x, const int *incx, REAL *y, const int *incy) {
    BEGIN(DTYPE);
    /* An output of libmat's may not overlap itself. Of a copy into one place, only the last element remains. */
    int skipped = !*incy && *n > 0 ? *n - 1 : 0, count = *n - skipped;
    UPDATE(vector(y, count, *incy), copy, MAKE(mat_view_slice, vector(x, *n, *incx), skipped, 0, count, 1));
}

void BLAS(scal)(const int *n, const REAL *alpha, REAL *x, const int *incx) {
    BEGIN(DTYPE);
    UPDATE(vector(x, *n, *incx), scal, out, scalar(alpha));
}

void BLAS(swap)(const int *n, REAL *x, const int *incx, REAL *y, const int *incy) {
    BEGIN(DTYPE);
    mat_matrix *first = vector(x, *n, *incx), *second = vector(y, *n, *incy);
    RUN(swap, first, second);
    end();
}

void BLAS(gemv)(const char *trans, const int *m, const int *n, const REAL *alpha, REAL *a, const int *lda, REAL *x,
                const int *incx, const REAL *beta, REAL *y, const int *incy) {
    BEGIN(DTYPE);
    /* Unlike its gemm, BLAS's gemv does not apply beta when the sum is empty. */
    if (!*m || !*n) return;
    int rows = is(trans, 'N') ? *m : *n, cols = is(trans, 'N') ? *n : *m;
    UPDATE(vector(y, rows, *incy), gemv, matrix(a, *lda, trans, rows, cols), vector(x, cols, *incx), scalar(alpha),
           scalar(beta));
}

void BLAS(ger)(const int *m, const int *n, const REAL *alpha, REAL *x, const int *incx, REAL *y, const int *incy,
               REAL *a, const int *lda) {
    BEGIN(DTYPE);
    UPDATE(matrix(a, *lda, "N", *m, *n), ger, vector(x, *m, *incx), vector(y, *n, *incy), scalar(alpha));
}

void BLAS(symv)(const char *uplo, const int *n, const REAL *alpha, REAL *a, const int *lda, REAL *x, const int *incx,
                const REAL *beta, REAL *y, const int *incy) {
    BEGIN(DTYPE);
    UPDATE(vector(y, *n, *incy), symv, matrix(a, *lda, "N", *n, *n), vector(x, *n, *incx), scalar(alpha), scalar(beta),
           uplo_of(uplo, "N"));
}

void BLAS(syr)(const char *uplo, const int *n, const REAL *alpha, REAL *x, const int *incx, REAL *a, const int *lda) {
    BEGIN(DTYPE);
    UPDATE(matrix(a, *lda, "N", *n, *n), syr, vector(x, *n, *incx), scalar(alpha), uplo_of(uplo, "N"));
}

void BLAS(syr2)(const char *uplo, const int *n, const REAL *alpha, REAL *x, const int *incx, REAL *y, const int *incy,
                REAL *a, const int *lda) {
    BEGIN(DTYPE);
    UPDATE(matrix(a, *lda, "N", *n, *n), syr2, vector(x, *n, *incx), vector(y, *n, *incy), scalar(alpha),
           uplo_of(uplo, "N"));
}

#define TRIANGLE_AND_VECTOR(name)                                                                                     \
    void BLAS(name)(const char *uplo, const char *trans, const char *diag, const int *n, REAL *a, const int *lda,     \
                    REAL *x, const int *incx) {                                                                       \
        BEGIN(DTYPE);                                                                                                 \
        UPDATE(vector(x, *n, *incx), name, matrix(a, *lda, trans, *n, *n), out, uplo_of(uplo, trans), is(diag, 'U')); \
    }
TRIANGLE_AND_VECTOR(trmv)
TRIANGLE_AND_VECTOR(trsv)

void BLAS(gemm)(const char *transa, const char *transb, const int *m, const int *n, const int *k, const REAL *alpha,
                REAL *a, const int *lda, REAL *b, const int *ldb, const REAL *beta, REAL *c, const int *ldc) {
    BEGIN(DTYPE);
    UPDATE(matrix(c, *ldc, "N", *m, *n), gemm, matrix(a, *lda, transa, *m, *k), matrix(b, *ldb, transb, *k, *n),
           scalar(alpha), scalar(beta));
}

void BLAS(symm)(const char *side, const char *uplo, const int *m, const int *n, const REAL *alpha, REAL *a,
                const int *lda, REAL *b, const int *ldb, const REAL *beta, REAL *c, const int *ldc) {
    BEGIN(DTYPE);
    int order = is(side, 'L') ? *m : *n;
    UPDATE(matrix(c, *ldc, "N", *m, *n), symm, matrix(a, *lda, "N", order, order), matrix(b, *ldb, "N", *m, *n),
           scalar(alpha), scalar(beta), side_of(side), uplo_of(uplo, "N"));
}

void BLAS(syrk)(const char *uplo, const char *trans, const int *n, const int *k, const REAL *alpha, REAL *a,
                const int *lda, const REAL *beta, REAL *c, const int *ldc) {
    BEGIN(DTYPE);
    UPDATE(matrix(c, *ldc, "N", *n, *n), syrk, matrix(a, *lda, trans, *n, *k), scalar(alpha), scalar(beta),
           uplo_of(uplo, "N"));
}

void BLAS(syr2k)(const char *uplo, const char *trans, const int *n, const int *k, const REAL *alpha, REAL *a,
                 const int *lda, REAL *b, const int *ldb, const REAL *beta, REAL *c, const int *ldc) {
    BEGIN(DTYPE);
    UPDATE(matrix(c, *ldc, "N", *n, *n), syr2k, matrix(a, *lda, trans, *n, *k), matrix(b, *ldb, trans, *n, *k),
           scalar(alpha), scalar(beta), uplo_of(uplo, "N"));
}

#define TRIANGLE_AND_MATRIX(name)                                                                            \
    void BLAS(name)(const char *side, const char *uplo, const char *trans, const char *diag, const int *m,   \
                    const int *n, const REAL *alpha, REAL *a, const int *lda, REAL *b, const int *ldb) {     \
        BEGIN(DTYPE);                                                                                        \
        int order = is(side, 'L') ? *m : *n;                                                                 \
        UPDATE(matrix(b, *ldb, "N", *m, *n), name, matrix(a, *lda, trans, order, order), out, scalar(alpha), \
               side_of(side), uplo_of(uplo, trans), is(diag, 'U'));                                          \
    }
TRIANGLE_AND_MATRIX(trmm)
TRIANGLE_AND_MATRIX(trsm)

/* clang-format off */
ABSENT(BLAS(rot)) ABSENT(BLAS(rotg)) ABSENT(BLAS(rotm)) ABSENT(BLAS(rotmg))
ABSENT(BLAS(gbmv)) ABSENT(BLAS(sbmv)) ABSENT(BLAS(tbmv)) ABSENT(BLAS(tbsv)) ABSENT(BLAS(gemmtr))
ABSENT(BLAS(spmv)) ABSENT(BLAS(spr)) ABSENT(BLAS(spr2)) ABSENT(BLAS(tpmv)) ABSENT(BLAS(tpsv))
/* clang-format on */

#undef REAL
#undef DTYPE
#undef LETTER
