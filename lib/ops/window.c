/* Correlation and convolution. */
#include "run/call.h"

/* Along one axis: how many positions there are, and how far before `x` the first window starts. */
typedef struct {
    int64_t count, before;
} positions;

static positions positions_of(int64_t length, int64_t window, mat_window mode, bool flipped) {
    if (mode == MAT_WINDOW_FULL) return (positions){length + window - 1, window - 1};
    /* An even window has no middle, and SciPy leans opposite ways for correlation and convolution. */
    if (mode == MAT_WINDOW_SAME) return (positions){length, (window - !flipped) / 2};
    return (positions){abs64(length - window) + 1, larger(window - length, 0)};
}

static void slide(call *c, const mat_matrix *x, const mat_matrix *window, mat_window mode, bool flipped) {
    bool nested =
        (x->rows >= window->rows && x->cols >= window->cols) || (x->rows <= window->rows && x->cols <= window->cols);
    call_require(c, mode >= MAT_WINDOW_FULL && mode <= MAT_WINDOW_VALID, MAT_ERR_ARGUMENT, "there is no mode %d", mode);
    call_require(c, !matrix_is_empty(x) && !matrix_is_empty(window), MAT_ERR_SHAPE,
                 "x is " SHAPE " and the kernel is " SHAPE ", but neither may be empty", SHAPE_OF(x), SHAPE_OF(window));
    call_require(c, nested || mode != MAT_WINDOW_VALID, MAT_ERR_SHAPE,
                 "x is " SHAPE " and the kernel is " SHAPE ", but for valid positions one must fit inside the other",
                 SHAPE_OF(x), SHAPE_OF(window));
    mat_dtype dtype = mat_promote_types(x->dtype, window->dtype), computed = dtype_computed(dtype);
    call_require(c, dtype != MAT_BOOL, MAT_ERR_TYPE, "bool has no sums; cast an operand first");

    positions down = positions_of(x->rows, window->rows, mode, flipped),
              across = positions_of(x->cols, window->cols, mode, flipped);
    if (!call_output(c, c->out[0], dtype, down.count, across.count)) return;
    x = call_as_type(c, x, computed);
    window = call_as_type(c, window, computed);
    mat_matrix *target = call_target(c, c->out[0], computed, down.count, across.count, OPERANDS(x, window));
    int64_t step = flipped ? -1 : 1;
    call_routine(c, &(mat_routine){.kind = MAT_ROUTINE_CORRELATE, .top = down.before, .left = across.before}, x,
                 AT(view_stepped(window, step, step)), target, false);
    call_deliver(c, c->out[0], target);
}

mat_status mat_correlate2d(mat_matrix **out, const mat_matrix *x, const mat_matrix *kernel, mat_window mode) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x, kernel))) slide(&c, x, kernel, mode, false);
    return call_end(&c);
}

mat_status mat_convolve2d(mat_matrix **out, const mat_matrix *x, const mat_matrix *kernel, mat_window mode) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x, kernel))) slide(&c, x, kernel, mode, true);
    return call_end(&c);
}
