/* Handles, their properties, and host scalars. */
#include "matrix/matrix.h"

#include "core/error.h"
#include "device/device.h"

#include <mat/matrix.h>

typedef struct {
    mat_matrix matrix;
    atomic_int refs;
    mat_device *heap; /* An arena, which the matrix's buffer keeps alive, or NULL. */
} handle;

mat_matrix *handle_create(mat_device *device) {
    handle *h = heap_alloc(device, sizeof *h);
    if (!h) return NULL;
    *h = (handle){.refs = 1, .heap = device && device_is_arena(device) ? device : NULL};
    return &h->matrix;
}

mat_status handle_of(mat_matrix **out, const mat_matrix *view) {
    mat_matrix *x = handle_create(mat_device_of(view));
    if (!x) return MAT_ERR_MEMORY;
    *x = *view;
    buffer_retain(x->buffer);
    *out = x;
    return MAT_OK;
}

mat_matrix *mat_retain(mat_matrix *x) {
    if (x) ref_take(&((handle *)x)->refs);
    return x;
}

void mat_release(mat_matrix *x) {
    handle *h = (handle *)x;
    if (!h || !ref_drop(&h->refs)) return;
    buffer *b = x->buffer;
    heap_free(h->heap, h);
    buffer_release(b);
}

int64_t mat_rows(const mat_matrix *x) { return x ? x->rows : 0; }
int64_t mat_cols(const mat_matrix *x) { return x ? x->cols : 0; }
int64_t mat_row_stride(const mat_matrix *x) { return x ? x->row_stride : 0; }
int64_t mat_col_stride(const mat_matrix *x) { return x ? x->col_stride : 0; }
mat_dtype mat_dtype_of(const mat_matrix *x) { return x ? x->dtype : MAT_DTYPE_AUTO; }
mat_device *mat_device_of(const mat_matrix *x) { return x && x->buffer ? x->buffer->device : NULL; }
int32_t mat_is_writable(const mat_matrix *x) { return x && !x->read_only; }

mat_status matrix_bytes(int64_t *bytes, mat_dtype dtype, int64_t rows, int64_t cols) {
    /* Far above any memory, and low enough that sums of a few sizes or strides cannot overflow. */
    const int64_t most = (int64_t)1 << 59;
    if (!dtype_valid(dtype)) return fail(MAT_ERR_TYPE, "there is no type %d", dtype);
    if (rows < 0 || cols < 0) return fail(MAT_ERR_SHAPE, "the shape " SHAPE " has a negative side", rows, cols);
    if (rows > most || cols > most || __builtin_mul_overflow(rows, cols * dtype_size(dtype), bytes) || *bytes > most)
        return fail(MAT_ERR_SHAPE, "a " SHAPE " matrix of %s is too large to address", rows, cols, dtypes[dtype].name);
    return MAT_OK;
}

mat_matrix host_scalar(mat_dtype dtype, const void *value, matrix_role role) {
    mat_matrix x = {.rows = 1, .cols = 1, .dtype = dtype, .role = (uint8_t)role, .read_only = true};
    element_cast(&x.scalar, dtype, value, dtype == MAT_BOOL ? MAT_U8 : dtype);
    return x;
}

double scalar_value(const mat_matrix *scalar) {
    if (scalar->dtype == MAT_I64) return (double)(int64_t)scalar->scalar;
    double value;
    element_cast(&value, MAT_F64, &scalar->scalar, scalar->dtype);
    return value;
}

static mat_status give_scalar(mat_matrix **out, mat_dtype dtype, const void *value, matrix_role role) {
    if (!out || !value) return fail(MAT_ERR_ARGUMENT, "scalar: %s is NULL", out ? "value" : "out");
    if (!dtype_valid(dtype)) return fail(MAT_ERR_TYPE, "scalar: there is no type %d", dtype);
    mat_matrix x = host_scalar(dtype, value, role);
    return device_blame(NULL, handle_of(out, &x), "scalar");
}

mat_status mat_scalar_f64(mat_matrix **out, double value) { return give_scalar(out, MAT_F64, &value, ROLE_WEAK); }
mat_status mat_scalar_i64(mat_matrix **out, int64_t value) { return give_scalar(out, MAT_I64, &value, ROLE_WEAK); }
mat_status mat_scalar_u64(mat_matrix **out, uint64_t value) { return give_scalar(out, MAT_U64, &value, ROLE_WEAK); }

mat_status mat_scalar(mat_matrix **out, mat_dtype dtype, const void *value) {
    return give_scalar(out, dtype, value, ROLE_SCALAR);
}
