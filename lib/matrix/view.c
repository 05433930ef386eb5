#include "core/error.h"
#include "device/device.h"
#include "matrix/matrix.h"

#include <mat/matrix.h>
#include <mat/view.h>

mat_matrix view_block(const mat_matrix *x, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    mat_matrix view = *x;
    view.rows = rows;
    view.cols = cols;
    if (rows && cols) view.offset += (row * x->row_stride + col * x->col_stride) * dtype_size(x->dtype);
    return view;
}

static int64_t steps_within(int64_t length, int64_t step) { return length ? abs64((length - 1) / step) + 1 : 0; }

mat_matrix view_stepped(const mat_matrix *x, int64_t row_step, int64_t col_step) {
    mat_matrix view = view_block(x, row_step < 0 ? x->rows - 1 : 0, col_step < 0 ? x->cols - 1 : 0,
                                 steps_within(x->rows, row_step), steps_within(x->cols, col_step));
    if (view.rows > 1) view.row_stride *= row_step;
    if (view.cols > 1) view.col_stride *= col_step;
    return view;
}

mat_matrix view_transposed(const mat_matrix *x) {
    mat_matrix view = *x;
    swap64(&view.rows, &view.cols);
    swap64(&view.row_stride, &view.col_stride);
    return view;
}

mat_matrix view_diagonal(const mat_matrix *x, int64_t k) {
    k = larger(-x->rows, smaller(k, x->cols));
    int64_t row = larger(-k, 0), col = larger(k, 0), length = smaller(x->rows - row, x->cols - col);
    mat_matrix view = view_block(x, row, col, 1, length);
    view.row_stride = length;
    view.col_stride = length > 1 ? x->row_stride + x->col_stride : 1;
    return view;
}

mat_matrix view_broadcast(const mat_matrix *x, int64_t rows, int64_t cols) {
    mat_matrix view = view_block(x, 0, 0, rows, cols);
    if (x->rows != rows) view.row_stride = 0;
    if (x->cols != cols) view.col_stride = 0;
    view.read_only = true;
    return view;
}

bool view_reshaped(mat_matrix *out, const mat_matrix *x, int64_t rows, int64_t cols) {
    mat_matrix view = view_block(x, 0, 0, rows, cols);
    if (!same_shape(&view, x)) {
        bool even = matrix_is_vector(x) || matrix_is_empty(x) || x->row_stride == x->cols * x->col_stride;
        if (!even) return false;
        view.col_stride = matrix_count(x) <= 1 ? 1 : x->cols == 1 ? x->row_stride : x->col_stride;
        view.row_stride = cols * view.col_stride;
    }
    *out = view;
    return true;
}

mat_status resolve_reshape(int64_t *rows, int64_t *cols, const mat_matrix *x) {
    int64_t count = matrix_count(x), bytes;
    int64_t new_rows = *rows == -1 && *cols > 0 ? count / *cols : *rows;
    int64_t new_cols = *cols == -1 && *rows > 0 ? count / *rows : *cols;
    if (matrix_bytes(&bytes, x->dtype, new_rows, new_cols) != MAT_OK || new_rows * new_cols != count)
        return fail(MAT_ERR_SHAPE, "a " SHAPE " matrix cannot take the shape " SHAPE, SHAPE_OF(x), *rows, *cols);
    *rows = new_rows;
    *cols = new_cols;
    return MAT_OK;
}

static mat_status check_viewable(mat_matrix **out, const mat_matrix *x) {
    if (!out || !x) return fail(MAT_ERR_ARGUMENT, "%s is NULL", out ? "x" : "out");
    return x->buffer ? MAT_OK : fail(MAT_ERR_ARGUMENT, "a host scalar has no views");
}

static mat_status give(mat_matrix **out, mat_matrix view) { return handle_of(out, &view); }

mat_status mat_view_slice(mat_matrix **out, const mat_matrix *x, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    mat_status status = check_viewable(out, x);
    if (status == MAT_OK &&
        (row < 0 || col < 0 || rows < 0 || cols < 0 || rows > x->rows - row || cols > x->cols - col))
        status = fail(MAT_ERR_INDEX, "a " SHAPE " block at (%" PRId64 ", %" PRId64 ") is not inside a " SHAPE " matrix",
                      rows, cols, row, col, SHAPE_OF(x));
    if (status == MAT_OK) status = give(out, view_block(x, row, col, rows, cols));
    return device_blame(mat_device_of(x), status, CALLER);
}

mat_status mat_view_step(mat_matrix **out, const mat_matrix *x, int64_t row_step, int64_t col_step) {
    mat_status status = check_viewable(out, x);
    if (status == MAT_OK && (!row_step || !col_step)) status = fail(MAT_ERR_ARGUMENT, "a step cannot be 0");
    if (status == MAT_OK) status = give(out, view_stepped(x, row_step, col_step));
    return device_blame(mat_device_of(x), status, CALLER);
}

mat_status mat_view_transpose(mat_matrix **out, const mat_matrix *x) {
    mat_status status = check_viewable(out, x);
    if (status == MAT_OK) status = give(out, view_transposed(x));
    return device_blame(mat_device_of(x), status, CALLER);
}

mat_status mat_view_reshape(mat_matrix **out, const mat_matrix *x, int64_t rows, int64_t cols) {
    mat_matrix view;
    mat_status status = check_viewable(out, x);
    if (status == MAT_OK) status = resolve_reshape(&rows, &cols, x);
    if (status == MAT_OK && !view_reshaped(&view, x, rows, cols))
        status =
            fail(MAT_ERR_UNSUPPORTED, "the elements of x are not evenly spaced, so " SHAPE " needs a copy", rows, cols);
    if (status == MAT_OK) status = handle_of(out, &view);
    return device_blame(mat_device_of(x), status, CALLER);
}

mat_status mat_view_diagonal(mat_matrix **out, const mat_matrix *x, int64_t k) {
    mat_status status = check_viewable(out, x);
    if (status == MAT_OK) status = give(out, view_diagonal(x, k));
    return device_blame(mat_device_of(x), status, CALLER);
}

mat_status mat_view_broadcast(mat_matrix **out, const mat_matrix *x, int64_t rows, int64_t cols) {
    int64_t bytes;
    mat_status status = check_viewable(out, x);
    if (status == MAT_OK) status = matrix_bytes(&bytes, x->dtype, rows, cols);
    if (status == MAT_OK && !matrix_broadcasts_to(x, rows, cols))
        status = fail(MAT_ERR_SHAPE, "a " SHAPE " matrix does not broadcast to " SHAPE, SHAPE_OF(x), rows, cols);
    if (status == MAT_OK) status = give(out, view_broadcast(x, rows, cols));
    return device_blame(mat_device_of(x), status, CALLER);
}
