#include "run/call.h"

#include <math.h>

static mat_matrix shape_of(const mat_matrix *x) { return shape_only(x->dtype, x->rows, x->cols); }

mat_status mat_empty(mat_matrix **out, mat_device *device, mat_dtype dtype, int64_t rows, int64_t cols) {
    call c;
    call_construct(&c, CALLER, out, device, dtype, rows, cols);
    return call_end(&c);
}

static mat_status full(const char *name, mat_matrix **out, mat_device *device, mat_dtype dtype, int64_t rows,
                       int64_t cols, const mat_matrix *value) {
    if (!device) return fail(MAT_ERR_ARGUMENT, "%s: device is NULL", name);
    call c;
    if (call_begin_new(&c, name, out, device, OPERANDS(value)) && call_output(&c, c.out[0], dtype, rows, cols))
        call_fill(&c, c.out[0], value);
    return call_end(&c);
}

mat_status mat_zeros(mat_matrix **out, mat_device *device, mat_dtype dtype, int64_t rows, int64_t cols) {
    return full(CALLER, out, device, dtype, rows, cols, AT(weak_integer(0)));
}

mat_status mat_ones(mat_matrix **out, mat_device *device, mat_dtype dtype, int64_t rows, int64_t cols) {
    return full(CALLER, out, device, dtype, rows, cols, AT(weak_integer(1)));
}

mat_status mat_full(mat_matrix **out, mat_device *device, mat_dtype dtype, int64_t rows, int64_t cols,
                    const mat_matrix *value) {
    return full(CALLER, out, device, dtype, rows, cols, value);
}

mat_status mat_eye(mat_matrix **out, mat_device *device, mat_dtype dtype, int64_t rows, int64_t cols, int64_t k) {
    call c;
    if (call_construct(&c, CALLER, out, device, dtype, rows, cols))
        EVAL(&c, c.out[0], "x, k -> col(x) - row(x) == k", AT(shape_of(c.out[0])), AT(weak_integer(k)));
    return call_end(&c);
}

/* An integer host scalar of either sign, as a sign and a magnitude. */
typedef struct {
    bool negative;
    uint64_t bits; /* In two's complement. */
} whole;

static whole whole_of(const mat_matrix *scalar) {
    whole w = {.negative = scalar_value(scalar) < 0};
    element_cast(&w.bits, MAT_U64, &scalar->scalar, scalar->dtype);
    return w;
}

static bool whole_less(whole a, whole b) { return a.negative != b.negative ? a.negative : a.bits < b.bits; }

static void integer_range(call *c, mat_dtype dtype, whole start, whole stop, whole step) {
    whole low = step.negative ? stop : start, high = step.negative ? start : stop;
    uint64_t stride = step.negative ? -step.bits : step.bits;
    uint64_t count = whole_less(low, high) ? (high.bits - low.bits - 1) / stride + 1 : 0;
    bool wraps = low.negative && !high.negative && high.bits >= low.bits;
    if (!call_require(c, count <= INT64_MAX && !wraps, MAT_ERR_SHAPE, "the range is too long")) return;

    uint64_t travelled = (count - 1) * stride, last = step.negative ? start.bits - travelled : start.bits + travelled;
    bool last_negative =
        step.negative ? start.negative || travelled > start.bits : start.negative && travelled < -start.bits;
    if (count) call_try(c, element_check_fit(&start.bits, start.negative ? MAT_I64 : MAT_U64, dtype));
    if (count && call_ok(c)) call_try(c, element_check_fit(&last, last_negative ? MAT_I64 : MAT_U64, dtype));
    if (call_output(c, c->out[0], dtype, 1, (int64_t)count))
        EVAL(c, c->out[0], "x, start, step -> _cast_like(start + col(x) * step, x)", AT(shape_of(c->out[0])),
             AT(weak_integer((int64_t)start.bits)), AT(weak_integer((int64_t)step.bits)));
}

static void real_range(call *c, mat_dtype dtype, double start, double stop, double step) {
    double count = ceil((stop - start) / step);
    if (call_require(c, count < 0x1p62, MAT_ERR_SHAPE, "the range is too long or not a number") &&
        call_output(c, c->out[0], dtype, 1, count > 0 ? (int64_t)count : 0))
        EVAL(c, c->out[0], "x, start, step -> _cast_like(start + col(x) * step, x)", AT(shape_of(c->out[0])),
             AT(weak_float(start)), AT(weak_float(step)));
}

mat_status mat_arange(mat_matrix **out, mat_device *device, mat_dtype dtype, const mat_matrix *start,
                      const mat_matrix *stop, const mat_matrix *step) {
    const mat_matrix zero = weak_integer(0), one = weak_integer(1);
    if (!start) start = &zero;
    if (!step) step = &one;
    call c;
    if (call_begin_new(&c, CALLER, out, device, NULL, 0) &&
        call_require(&c, stop && !start->buffer && !stop->buffer && !step->buffer, MAT_ERR_ARGUMENT,
                     "start, stop and step must be host scalars") &&
        call_require(&c, scalar_value(step) != 0, MAT_ERR_ARGUMENT, "the step cannot be 0")) {
        bool real = dtype_is_float(start->dtype) || dtype_is_float(stop->dtype) || dtype_is_float(step->dtype);
        if (dtype == MAT_DTYPE_AUTO) dtype = real ? MAT_F64 : MAT_I64;
        bool past_i64 = fmax(scalar_value(start), scalar_value(stop)) >= 0x1p63;
        if (real || (past_i64 && !dtype_is_integer(dtype)))
            real_range(&c, dtype, scalar_value(start), scalar_value(stop), scalar_value(step));
        else
            integer_range(&c, dtype, whole_of(start), whole_of(stop), whole_of(step));
    }
    return call_end(&c);
}

mat_status mat_linspace(mat_matrix **out, mat_device *device, mat_dtype dtype, double start, double stop, int64_t count,
                        int32_t endpoint) {
#define SPACED "x, start, stop, step, last -> v = where(col(x) == last, stop, start + col(x) * step);"
    call c;
    if (call_construct(&c, CALLER, out, device, dtype, 1, count)) {
        int64_t gaps = count - (endpoint != 0);
        EVAL(&c, c.out[0], dtype_is_integer(dtype) ? SPACED "_cast_like(floor(v), x)" : SPACED "_cast_like(v, x)",
             AT(shape_of(c.out[0])), AT(weak_float(start)), AT(weak_float(stop)),
             AT(weak_float(gaps > 0 ? (stop - start) / (double)gaps : 0)),
             AT(weak_integer(endpoint && gaps ? gaps : -1)));
    }
    return call_end(&c);
#undef SPACED
}

mat_status mat_diagflat(mat_matrix **out, const mat_matrix *x, int64_t k) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x)) &&
        call_require(&c, k > -INT32_MAX && k < INT32_MAX, MAT_ERR_SHAPE, "k is too large")) {
        int64_t side = matrix_count(x) + abs64(k);
        mat_matrix *target = call_target(&c, c.out[0], x->dtype, side, side, OPERANDS(x));
        mat_matrix values = call_reshaped(&c, x, 1, matrix_count(x));
        call_fill(&c, target, AT(weak_integer(0)));
        call_copy(&c, AT(view_diagonal(target, k)), &values);
        call_deliver(&c, c.out[0], target);
    }
    return call_end(&c);
}

mat_status mat_diagonal(mat_matrix **out, const mat_matrix *x, int64_t k) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x)) && call_require(&c, x->buffer, MAT_ERR_ARGUMENT, "x is a host scalar"))
        call_copy(&c, c.out[0], AT(view_diagonal(x, k)));
    return call_end(&c);
}

mat_status mat_tril(mat_matrix **out, const mat_matrix *x, int64_t k) {
    return operate(CALLER, out, "x, k -> where(col(x) - row(x) <= k, x, False)", OPERANDS(x, AT(weak_integer(k))));
}

mat_status mat_triu(mat_matrix **out, const mat_matrix *x, int64_t k) {
    return operate(CALLER, out, "x, k -> where(col(x) - row(x) >= k, x, False)", OPERANDS(x, AT(weak_integer(k))));
}
