/* The small steps that many operations are made of. */
#include "run/call.h"

mat_matrix *call_copy(call *c, mat_matrix *out, const mat_matrix *x) {
    if (call_ok(c) && out->dtype == x->dtype && matrices_coincide(out, x)) return out;
    return EVAL(c, out, "x -> x", x);
}

void call_fill(call *c, mat_matrix *out, const mat_matrix *values) {
    if (!call_require(c, matrix_broadcasts_to(values, out->rows, out->cols), MAT_ERR_SHAPE,
                      "values of shape " SHAPE " do not broadcast to " SHAPE, SHAPE_OF(values), SHAPE_OF(out)))
        return;
    if (out->dtype == values->dtype && matrices_coincide(out, values)) return;
    EVAL(c, out, "v, x -> _like(_cast_like(v, x), x)", values, AT(shape_only(out->dtype, out->rows, out->cols)));
}

const mat_matrix *call_as_type(call *c, const mat_matrix *x, mat_dtype dtype) {
    if (x->dtype == dtype && x->buffer) return x;
    mat_matrix *copy = call_temp(c, dtype, x->rows, x->cols);
    call_fill(c, copy, x);
    return copy;
}

mat_matrix call_reshaped(call *c, const mat_matrix *x, int64_t rows, int64_t cols) {
    mat_matrix view = *x;
    if (!view_reshaped(&view, x, rows, cols)) {
        const mat_matrix *copy = call_copy(c, call_blank(c), x);
        if (call_ok(c)) view_reshaped(&view, copy, rows, cols);
    }
    return view;
}

mat_matrix *call_target(call *c, mat_matrix *out, mat_dtype dtype, int64_t rows, int64_t cols,
                        const mat_matrix *const *inputs, int32_t count) {
    bool direct = call_output(c, out, dtype, rows, cols) && out->dtype == dtype;
    for (int32_t i = 0; i < count && direct; i++) direct = !matrices_overlap(out, inputs[i]);
    return direct ? out : call_temp(c, dtype, rows, cols);
}

void call_deliver(call *c, mat_matrix *out, const mat_matrix *target) {
    if (target != out) call_copy(c, out, target);
}

mat_operand routine_operand(const mat_matrix *x) {
    mat_operand operand = matrix_operand(x);
    operand.dtype = routine_dtype(x->dtype);
    return operand;
}

void call_routine(call *c, mat_routine *routine, const mat_matrix *a, const mat_matrix *b, const mat_matrix *out,
                  bool updates) {
    static const mat_matrix none;
    if (!call_ok(c) || matrix_is_empty(a) || matrix_is_empty(out)) return;
    routine->size = sizeof *routine;
    routine->name = c->name;
    routine->a = routine_operand(a);
    routine->b = routine_operand(b ? b : &none);
    routine->c = routine_operand(out);
    const mat_matrix *operands[] = {a, b ? b : &none, &none, out};
    call_submit(c, &(task){TASK_ROUTINE, c->name, operands, 3, 1, .updates = updates, .routine = routine});
}
