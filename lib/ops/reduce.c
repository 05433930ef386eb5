#include "run/call.h"

/* An expression for each value of `call_axes`, from its text up to the axis. */
#define BY_AXES(head) ((const char *const[]){NULL, head ", axis=0)", head ", axis=1)", head ")"})

static mat_status reduce(const char *name, mat_matrix **out, const char *const *texts, mat_axis axis,
                         const mat_matrix *const *inputs, int32_t count) {
    call c;
    if (call_begin(&c, name, out, inputs, count)) call_eval(&c, c.out[0], texts[call_axes(&c, axis)], inputs, count);
    return call_end(&c);
}

#define REDUCTION(name)                                                            \
    mat_status mat_##name(mat_matrix **out, const mat_matrix *x, mat_axis axis) {  \
        return reduce(#name, out, BY_AXES("x -> " #name "(x"), axis, OPERANDS(x)); \
    }

/* clang-format off */
REDUCTION(sum) REDUCTION(prod) REDUCTION(min) REDUCTION(max) REDUCTION(argmin) REDUCTION(argmax)
REDUCTION(any) REDUCTION(all) REDUCTION(mean) REDUCTION(logsumexp) REDUCTION(norm)

mat_status mat_var(mat_matrix **out, const mat_matrix *x, mat_axis axis, int64_t ddof) {
    /* clang-format on */
    return reduce(CALLER, out, BY_AXES("x, ddof -> _var(x, ddof"), axis, OPERANDS(x, AT(weak_integer(ddof))));
}

mat_status mat_std(mat_matrix **out, const mat_matrix *x, mat_axis axis, int64_t ddof) {
    return reduce(CALLER, out, BY_AXES("x, ddof -> _std(x, ddof"), axis, OPERANDS(x, AT(weak_integer(ddof))));
}

static void cumsum(call *c, mat_matrix *out, const mat_matrix *x, unsigned axes) {
    mat_matrix source = axes == MAT_VARIES_BOTH ? call_reshaped(c, x, 1, matrix_count(x)) : *x;
    mat_dtype dtype = dtype_accumulated(x->dtype), computed = dtype_computed(dtype);
    if (!call_output(c, out, dtype, source.rows, source.cols)) return;
    bool in_place = matrices_coincide(out, &source);
    mat_matrix *target =
        call_target(c, out, computed, source.rows, source.cols, (const mat_matrix *[]){&source}, !in_place);
    if (source.dtype != computed || !source.buffer) source = *call_copy(c, target, &source);
    bool turn = axes == MAT_VARIES_ROWS;
    call_routine(c, &(mat_routine){.kind = MAT_ROUTINE_CUMSUM}, AT(view_turned(&source, turn)), NULL,
                 AT(view_turned(target, turn)), false);
    call_deliver(c, out, target);
}

mat_status mat_cumsum(mat_matrix **out, const mat_matrix *x, mat_axis axis) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x))) cumsum(&c, c.out[0], x, call_axes(&c, axis));
    return call_end(&c);
}

mat_status mat_allclose(mat_matrix **out, const mat_matrix *x, const mat_matrix *y, double rtol, double atol,
                        int32_t equal_nan) {
    bool nans = equal_nan;
    return operate(
        CALLER, out,
        "a, b, rtol, atol, nans -> x = _widen(a, a + b * 1.0); y = _widen(b, a + b * 1.0);"
        "all((abs(x - y) <= atol + rtol * abs(y)) & isfinite(y) | (x == y) | nans & isnan(x) & isnan(y))",
        OPERANDS(x, y, AT(weak_float(rtol)), AT(weak_float(atol)), AT(host_scalar(MAT_BOOL, &nans, ROLE_SCALAR))));
}
