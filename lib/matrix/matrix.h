/* A matrix inside the library: a plain value, so that views and scalars can live on the stack. */
#ifndef MAT_MATRIX_MATRIX_H
#define MAT_MATRIX_MATRIX_H

#include "core/dtype.h"
#include "device/buffer.h"

#include <mat/work.h>

/* How a program sees an operand. Only the first two have a buffer. */
typedef enum {
    ROLE_MATRIX,
    ROLE_TABLE, /* Read at any index, and so not broadcast with the others. */
    ROLE_SHAPE, /* Lends its shape and type, and has no elements. */
    ROLE_SCALAR,
    ROLE_WEAK
} matrix_role;

/* All zeros is a blank: an output that its operation has yet to shape and allocate. */
struct mat_matrix {
    buffer *buffer;
    union {
        int64_t offset; /* Of element (0, 0), in bytes. */
        uint64_t scalar;
    };
    int64_t rows, cols, row_stride, col_stride;
    mat_dtype dtype;
    uint8_t role;
    bool read_only;
};

/* A blank handle, in the memory of `device` or, for NULL, of the process. */
mat_matrix *handle_create(mat_device *device);

/* A handle on `view`, which retains its buffer. */
mat_status handle_of(mat_matrix **out, const mat_matrix *view);

/* Checks a type and a shape, and gives their size in bytes. */
mat_status matrix_bytes(int64_t *bytes, mat_dtype dtype, int64_t rows, int64_t cols);

static inline bool matrix_is_blank(const mat_matrix *x) { return x->dtype == MAT_DTYPE_AUTO; }
static inline bool matrix_is_scalar(const mat_matrix *x) { return x->role >= ROLE_SCALAR; }
static inline bool matrix_is_empty(const mat_matrix *x) { return !x->rows || !x->cols; }
static inline bool matrix_is_single(const mat_matrix *x) { return x->rows == 1 && x->cols == 1; }
static inline bool matrix_is_vector(const mat_matrix *x) { return x->rows == 1 || x->cols == 1; }
static inline int64_t matrix_count(const mat_matrix *x) { return x->rows * x->cols; }
static inline bool same_shape(const mat_matrix *a, const mat_matrix *b) {
    return a->rows == b->rows && a->cols == b->cols;
}

/* Whether it is row-major, without gaps. */
static inline bool matrix_is_dense(const mat_matrix *x) {
    return (x->cols <= 1 || x->col_stride == 1) && (x->rows <= 1 || x->row_stride == x->cols);
}

/* Whether `x` can be repeated to rows x cols. */
static inline bool matrix_broadcasts_to(const mat_matrix *x, int64_t rows, int64_t cols) {
    return (x->rows == rows || x->rows == 1) && (x->cols == cols || x->cols == 1);
}

static inline mat_matrix dense_matrix(buffer *b, mat_dtype dtype, int64_t rows, int64_t cols) {
    return (mat_matrix){.buffer = b, .rows = rows, .cols = cols, .row_stride = cols, .col_stride = 1, .dtype = dtype};
}

static inline mat_matrix shape_only(mat_dtype dtype, int64_t rows, int64_t cols) {
    return (mat_matrix){.rows = rows, .cols = cols, .dtype = dtype, .role = ROLE_SHAPE};
}

static inline mat_operand matrix_operand(const mat_matrix *x) {
    return (mat_operand){.memory = x->buffer ? x->buffer->memory : NULL,
                         .offset = x->buffer ? x->offset : 0,
                         .rows = x->rows,
                         .cols = x->cols,
                         .row_stride = x->row_stride,
                         .col_stride = x->col_stride,
                         .scalar = x->buffer ? 0 : x->scalar,
                         .dtype = x->dtype};
}

mat_matrix host_scalar(mat_dtype dtype, const void *value, matrix_role role);
static inline mat_matrix weak_float(double value) { return host_scalar(MAT_F64, &value, ROLE_WEAK); }

static inline mat_matrix weak_integer(int64_t value) {
    return (mat_matrix){
        .scalar = (uint64_t)value, .rows = 1, .cols = 1, .dtype = MAT_I64, .role = ROLE_WEAK, .read_only = true};
}

double scalar_value(const mat_matrix *scalar);

/* Views, unchecked. They borrow the buffer. */
mat_matrix view_block(const mat_matrix *x, int64_t row, int64_t col, int64_t rows, int64_t cols);
mat_matrix view_stepped(const mat_matrix *x, int64_t row_step, int64_t col_step);
mat_matrix view_transposed(const mat_matrix *x);
mat_matrix view_diagonal(const mat_matrix *x, int64_t k);
mat_matrix view_broadcast(const mat_matrix *x, int64_t rows, int64_t cols);

/* `x`, transposed if `turn` is set. */
static inline mat_matrix view_turned(const mat_matrix *x, bool turn) { return turn ? view_transposed(x) : *x; }

/* A vector as one column. */
static inline mat_matrix view_column(const mat_matrix *x) { return view_turned(x, x->cols != 1); }

/* Whether strides can express `x` under that shape, which has as many elements. */
bool view_reshaped(mat_matrix *out, const mat_matrix *x, int64_t rows, int64_t cols);

/* Resolves a -1 in a new shape for `x`, and checks that the sizes agree. */
mat_status resolve_reshape(int64_t *rows, int64_t *cols, const mat_matrix *x);

/* The bytes [low, high) that a strided matrix reaches, relative to its memory. */
typedef struct {
    int64_t low, high;
} extent;

extent operand_extent(const mat_operand *x);

/* Whether its extent is more, or less, than its elements. */
bool operand_has_gaps(const mat_operand *x);

/* Whether `a` and `b` may share a byte. It is exact for blocks, steps and transposes of one matrix's rows and
 * columns that some period separates, and otherwise errs towards yes. */
bool footprints_overlap(const mat_matrix *a, const mat_matrix *b);

/* The same, at once for the common case: different buffers that libmat allocated. */
static inline bool matrices_overlap(const mat_matrix *a, const mat_matrix *b) {
    const buffer *first = a->buffer, *second = b->buffer;
    return first && second && (first == second || !first->pool || !second->pool) && footprints_overlap(a, b);
}

/* Whether they are the same bytes, element for element. */
bool matrices_coincide(const mat_matrix *a, const mat_matrix *b);

bool matrix_overlaps_itself(const mat_matrix *x);

#endif
