/* Copies that rearrange. */
#include "run/call.h"

mat_status mat_copy(mat_matrix **out, const mat_matrix *x) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x))) call_copy(&c, c.out[0], x);
    return call_end(&c);
}

mat_status mat_assign(mat_matrix *x, const mat_matrix *values) {
    call c;
    if (call_begin(&c, CALLER, &x, OPERANDS(x, values))) call_fill(&c, x, values);
    return call_end(&c);
}

mat_status mat_transpose(mat_matrix **out, const mat_matrix *x) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x))) call_copy(&c, c.out[0], AT(view_transposed(x)));
    return call_end(&c);
}

mat_status mat_reshape(mat_matrix **out, const mat_matrix *x, int64_t rows, int64_t cols) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x)) && call_try(&c, resolve_reshape(&rows, &cols, x)) &&
        call_output(&c, c.out[0], x->dtype, rows, cols)) {
        mat_matrix target;
        if (view_reshaped(&target, c.out[0], x->rows, x->cols))
            call_copy(&c, &target, x);
        else
            call_copy(&c, c.out[0], AT(call_reshaped(&c, x, rows, cols)));
    }
    return call_end(&c);
}

mat_status mat_flip(mat_matrix **out, const mat_matrix *x, mat_axis axis) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x))) {
        unsigned axes = call_axes(&c, axis);
        call_copy(&c, c.out[0], AT(view_stepped(x, axes & MAT_VARIES_ROWS ? -1 : 1, axes & MAT_VARIES_COLS ? -1 : 1)));
    }
    return call_end(&c);
}

static void concatenate(call *c, const mat_matrix *const *parts, int32_t count, bool by_cols) {
    mat_dtype dtype = parts[0]->dtype;
    int64_t length = 0, width = by_cols ? parts[0]->rows : parts[0]->cols;
    for (int32_t i = 0; i < count; i++) {
        mat_matrix part = view_turned(parts[i], by_cols);
        call_require(c, part.cols == width, MAT_ERR_SHAPE,
                     "part %d is " SHAPE ", but the first is " SHAPE ", and their %s must agree", i + 1,
                     SHAPE_OF(parts[i]), SHAPE_OF(parts[0]), by_cols ? "rows" : "columns");
        length = smaller(length + part.rows, INT64_MAX / 2);
        dtype = mat_promote_types(dtype, part.dtype);
    }
    mat_matrix *target =
        call_target(c, c->out[0], dtype, by_cols ? width : length, by_cols ? length : width, parts, count);
    int64_t done = 0;
    for (int32_t i = 0; i < count && call_ok(c); i++) {
        call_copy(c, AT(view_block(target, by_cols ? 0 : done, by_cols ? done : 0, SHAPE_OF(parts[i]))), parts[i]);
        done += by_cols ? parts[i]->cols : parts[i]->rows;
    }
    call_deliver(c, c->out[0], target);
}

mat_status mat_concatenate(mat_matrix **out, const mat_matrix *const *parts, int32_t count, mat_axis axis) {
    if (!count) return fail(MAT_ERR_ARGUMENT, "%s: there is nothing to join", CALLER);
    call c;
    if (call_begin(&c, CALLER, out, parts, count)) concatenate(&c, parts, count, call_axis_is_cols(&c, axis));
    return call_end(&c);
}

mat_status mat_pad(mat_matrix **out, const mat_matrix *x, int64_t top, int64_t bottom, int64_t left, int64_t right,
                   const mat_matrix *value) {
    const mat_matrix zero = weak_integer(0);
    if (!value) value = &zero;
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x, value)) &&
        call_require(&c, (top | bottom | left | right) >= 0, MAT_ERR_ARGUMENT, "a border cannot be negative") &&
        call_require(&c, !((top | bottom | left | right) >> 60), MAT_ERR_SHAPE, "a border is too large to address") &&
        call_require(&c, matrix_is_single(value), MAT_ERR_SHAPE, "value is " SHAPE " and not 1x1", SHAPE_OF(value))) {
        int64_t rows = top + x->rows + bottom, cols = left + x->cols + right;
        mat_matrix *target = call_target(&c, c.out[0], x->dtype, rows, cols, OPERANDS(x, value));
        call_fill(&c, AT(view_block(target, 0, 0, top, cols)), value);
        call_fill(&c, AT(view_block(target, rows - bottom, 0, bottom, cols)), value);
        call_fill(&c, AT(view_block(target, top, 0, x->rows, left)), value);
        call_fill(&c, AT(view_block(target, top, cols - right, x->rows, right)), value);
        call_copy(&c, AT(view_block(target, top, left, x->rows, x->cols)), x);
        call_deliver(&c, c.out[0], target);
    }
    return call_end(&c);
}
