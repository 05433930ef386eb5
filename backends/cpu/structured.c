/* Symmetric and triangular routines by halving: two smaller problems on the diagonal, and a gemm for the block beside
 * them. Nearly all the work ends up in large gemms, and none of it needs memory. */
#include "cpu/cpu.h"

typedef struct {
    const cpu_queue *queue;
    bool upper, unit;
    double alpha;
} problem;

typedef struct {
    int64_t start, count;
} range;

/* The triangle's block off the diagonal has the rows of `second` and the columns of `first`. */
typedef struct {
    range first, second;
} halves;

static halves halve(const problem *p, range whole) {
    enum { MULTIPLE = 32 };
    int64_t half = whole.count > MULTIPLE ? round_up(whole.count / 2, MULTIPLE) : whole.count / 2;
    range top = {whole.start, half}, bottom = {whole.start + half, whole.count - half};
    return p->upper ? (halves){bottom, top} : (halves){top, bottom};
}

static mat_operand rows_of(const mat_operand *x, range rows) {
    return operand_block(x, rows.start, 0, rows.count, x->cols);
}

static mat_operand block_of(const mat_operand *x, range rows, range cols) {
    return operand_block(x, rows.start, cols.start, rows.count, cols.count);
}

static void multiply(const problem *p, mat_operand a, mat_operand b, mat_operand c, double alpha, double beta) {
    own_gemm(p->queue, &a, &b, &c, alpha, beta);
}

static double element(const mat_operand *x, int64_t row, int64_t col) {
    const char *at = operand_at(x, row, col);
    return x->dtype == MAT_F32 ? *(const float *)at : *(const double *)at;
}

/* Multiplies a row by `times`, or clears it for 0 if `clears` is set, and divides it by `over`. */
static void scale_row(const mat_operand *x, int64_t row, double times, double over, bool clears) {
    for (int64_t j = 0; j < x->cols; j++) {
        double scaled = clears && times == 0 ? 0 : element(x, row, j) * times / over;
        if (x->dtype == MAT_F32)
            *(float *)operand_at(x, row, j) = (float)scaled;
        else
            *(double *)operand_at(x, row, j) = scaled;
    }
}

static void solve(const problem *p, const mat_operand *a, const mat_operand *c, range whole) {
    if (whole.count == 1) {
        if (!p->unit) scale_row(c, whole.start, 1, element(a, whole.start, whole.start), false);
        return;
    }
    halves h = halve(p, whole);
    solve(p, a, c, h.first);
    multiply(p, block_of(a, h.second, h.first), rows_of(c, h.first), rows_of(c, h.second), -1, 1);
    solve(p, a, c, h.second);
}

static void apply_triangle(const problem *p, const mat_operand *a, const mat_operand *c, range whole) {
    if (whole.count == 1) {
        if (!p->unit) scale_row(c, whole.start, element(a, whole.start, whole.start), 1, false);
        return;
    }
    halves h = halve(p, whole);
    apply_triangle(p, a, c, h.second);
    multiply(p, block_of(a, h.second, h.first), rows_of(c, h.first), rows_of(c, h.second), 1, 1);
    apply_triangle(p, a, c, h.first);
}

static void add_symmetric(const problem *p, const mat_operand *a, const mat_operand *b, const mat_operand *c,
                          range whole) {
    if (whole.count == 1) {
        multiply(p, block_of(a, whole, whole), rows_of(b, whole), rows_of(c, whole), p->alpha, 1);
        return;
    }
    halves h = halve(p, whole);
    mat_operand beside = block_of(a, h.second, h.first);
    multiply(p, beside, rows_of(b, h.first), rows_of(c, h.second), p->alpha, 1);
    multiply(p, operand_transposed(&beside), rows_of(b, h.second), rows_of(c, h.first), p->alpha, 1);
    add_symmetric(p, a, b, c, h.first);
    add_symmetric(p, a, b, c, h.second);
}

static void update_triangle(const problem *p, const mat_operand *a, const mat_operand *b, const mat_operand *c,
                            double beta, range whole) {
    halves h = whole.count == 1 ? (halves){whole, whole} : halve(p, whole);
    mat_operand right = rows_of(b, h.first);
    multiply(p, rows_of(a, h.second), operand_transposed(&right), block_of(c, h.second, h.first), p->alpha, beta);
    if (whole.count == 1) return;
    update_triangle(p, a, b, c, beta, h.first);
    update_triangle(p, a, b, c, beta, h.second);
}

void own_structured(const cpu_queue *q, const mat_routine *routine) {
    problem p = {q, routine->upper, routine->unit, routine->alpha};
    mat_operand a = routine->a, b = routine->b, c = routine->c;
    if (routine->kind == MAT_ROUTINE_SYRK || routine->kind == MAT_ROUTINE_SYR2K) {
        bool twice = routine->kind == MAT_ROUTINE_SYR2K;
        update_triangle(&p, &a, twice ? &b : &a, &c, routine->beta, (range){0, c.rows});
        if (twice) update_triangle(&p, &b, &a, &c, 1, (range){0, c.rows});
        return;
    }
    /* A product from the right is the transpose of one from the left. */
    p.upper ^= routine->transpose_a ^ routine->right;
    if (routine->right) {
        a = operand_transposed(&a);
        b = operand_transposed(&b);
        c = operand_transposed(&c);
    }
    double factor = routine->kind == MAT_ROUTINE_SYMM ? routine->beta : routine->alpha;
    for (int64_t row = 0; factor != 1 && row < c.rows; row++) scale_row(&c, row, factor, 1, true);
    if (routine->kind == MAT_ROUTINE_SYMM)
        add_symmetric(&p, &a, &b, &c, (range){0, c.rows});
    else
        (routine->kind == MAT_ROUTINE_TRMM ? apply_triangle : solve)(&p, &a, &c, (range){0, c.rows});
}
