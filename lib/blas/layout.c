/* Row-major to column-major. A row-major matrix is the column-major storage of its transpose, so a product whose
 * result is row-major is handed over transposed as a whole, and nothing is copied. */
#include "blas/product.h"

/* The leading dimension of `x` as a column-major matrix, or 0 if it is not one. */
static int64_t column_major(const mat_matrix *x) {
    if (x->rows > 1 && x->row_stride != 1) return 0;
    return x->cols == 1 ? x->rows : x->col_stride >= x->rows ? x->col_stride : 0;
}

static int64_t row_major(const mat_matrix *x) { return column_major(AT(view_transposed(x))); }

static bool is_rank_update(int32_t kind) { return kind == MAT_ROUTINE_SYRK || kind == MAT_ROUTINE_SYR2K; }

bool product_swaps(const product *p) { return row_major(&p->c); }

static product with_column_major_result(const product *p) {
    product t = *p;
    if (!product_swaps(p)) return t;
    t.c = view_transposed(&p->c);
    t.upper = !p->upper;
    if (is_rank_update(p->kind)) return t;
    bool swap = p->kind == MAT_ROUTINE_GEMM;
    t.a = view_transposed(swap ? &p->b : &p->a);
    t.b = view_transposed(swap ? &p->a : &p->b);
    if (swap) swap64(&t.a_step, &t.b_step);
    t.right = !p->right;
    return t;
}

bool product_is_direct(const product *p) {
    product t = with_column_major_result(p);
    if (!column_major(&t.c) || !(column_major(&t.a) || row_major(&t.a))) return false;
    switch (p->kind) {
    case MAT_ROUTINE_GEMM: return column_major(&t.b) || row_major(&t.b);
    case MAT_ROUTINE_SYMM: return column_major(&t.b);
    case MAT_ROUTINE_SYR2K: return (column_major(&t.a) && column_major(&t.b)) || (row_major(&t.a) && row_major(&t.b));
    default: return true;
    }
}

mat_routine product_routine(const call *c, const product *p) {
    product t = with_column_major_result(p);
    bool transpose_a = !column_major(&t.a), transpose_b = !column_major(&t.b);
    if (p->kind == MAT_ROUTINE_SYR2K) transpose_a = transpose_b = transpose_a || transpose_b;
    bool has_b = p->kind == MAT_ROUTINE_GEMM || p->kind == MAT_ROUTINE_SYMM || p->kind == MAT_ROUTINE_SYR2K;
    return (mat_routine){
        .size = sizeof(mat_routine),
        .name = c->name,
        .kind = p->kind,
        .a = routine_operand(&t.a),
        .b = has_b ? routine_operand(&t.b) : (mat_operand){0},
        .c = routine_operand(&t.c),
        .tf32 = c->device->tf32,
        .batch = max64(t.batch, 1),
        .a_step = t.a_step,
        .b_step = t.b_step,
        .c_step = t.c_step,
        .alpha = scalar_value(&t.alpha),
        .beta = scalar_value(&t.beta),
        .m = t.c.rows,
        .n = t.c.cols,
        .k = t.a.cols,
        .lda = transpose_a ? row_major(&t.a) : column_major(&t.a),
        .ldb = transpose_b ? row_major(&t.b) : column_major(&t.b),
        .ldc = column_major(&t.c),
        .transpose_a = transpose_a,
        .transpose_b = transpose_b,
        .upper = is_rank_update(p->kind) ? t.upper : t.upper != transpose_a,
        .right = t.right,
        .unit = t.unit,
    };
}

bool routine_add_epilogue(mat_routine *routine, mat_device *device, const mat_matrix *out, const mat_matrix *bias,
                          mat_activation activation) {
    if (!row_major(out) || !dtype_is_float(out->dtype) || routine->a.dtype != out->dtype || bias->dtype != out->dtype ||
        !bias->buffer || bias->rows != 1 || bias->cols != out->cols || !matrix_is_dense(bias) ||
        matrices_overlap(bias, out))
        return false;
    mat_routine fused = *routine;
    fused.bias = routine_operand(AT(view_transposed(bias)));
    fused.has_bias = true;
    fused.activation = activation;
    if (!routine_is_native(device, &fused)) return false;
    *routine = fused;
    return true;
}
