#include "device/device.h"
#include "matrix/matrix.h"

extent operand_extent(const mat_operand *x) {
    if (!x->rows || !x->cols) return (extent){x->offset, x->offset};
    int64_t size = dtype_size(x->dtype);
    int64_t down = (x->rows - 1) * x->row_stride * size, across = (x->cols - 1) * x->col_stride * size;
    return (extent){x->offset + smaller(down, 0) + smaller(across, 0),
                    x->offset + larger(down, 0) + larger(across, 0) + size};
}

bool operand_has_gaps(const mat_operand *x) {
    extent bytes = operand_extent(x);
    return bytes.high - bytes.low != x->rows * x->cols * dtype_size(x->dtype);
}

/* Whether offsets in the two buffers can be compared, and what to add to one in `b` to get one in `a`. */
static bool comparable(int64_t *shift, const buffer *a, const buffer *b) {
    *shift = 0;
    if (!a || !b) return false;
    if (a == b) return true;
    if (!a->memory || !b->memory || device_is_host(a->device) != device_is_host(b->device)) return false;
    if (!(a->device->about.flags & MAT_DEVICE_POINTERS)) return a->memory == b->memory;
    *shift = (int64_t)((uintptr_t)b->memory - (uintptr_t)a->memory);
    return true;
}

/* A matrix's bytes as a start and two axes with positive strides, which are 0 on an axis of one element. */
typedef struct {
    extent bytes;
    int64_t size, counts[2], strides[2];
} footprint;

static footprint footprint_of(const mat_matrix *x, int64_t shift) {
    mat_operand operand = matrix_operand(x);
    operand.offset += shift;
    int64_t size = dtype_size(x->dtype);
    return (footprint){operand_extent(&operand),
                       size,
                       {x->rows, x->cols},
                       {x->rows > 1 ? abs64(x->row_stride) * size : 0, x->cols > 1 ? abs64(x->col_stride) * size : 0}};
}

/* The width of the arc that a footprint covers when addresses are taken modulo `period`. */
static int64_t arc_width(const footprint *f, int64_t period) {
    int64_t width = f->size;
    for (int axis = 0; axis < 2; axis++)
        if (f->strides[axis] % period) width += (f->counts[axis] - 1) * f->strides[axis];
    return width;
}

static bool separated(const footprint *a, const footprint *b, int64_t period) {
    if (!period) return false;
    int64_t gap = ((b->bytes.low - a->bytes.low) % period + period) % period;
    return arc_width(a, period) <= gap && gap + arc_width(b, period) <= period;
}

static int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : a; }

bool footprints_overlap(const mat_matrix *a, const mat_matrix *b) {
    int64_t shift;
    if (!comparable(&shift, a->buffer, b->buffer)) return false;
    if (shift >= a->buffer->size || shift + b->buffer->size <= 0 || matrix_is_empty(a) || matrix_is_empty(b))
        return false;
    footprint first = footprint_of(a, 0), second = footprint_of(b, shift);
    if (first.bytes.high <= second.bytes.low || second.bytes.high <= first.bytes.low) return false;
    int64_t common = 0;
    for (int i = 0; i < 2; i++) {
        for (int j = 0; j < 2; j++) {
            int64_t period = gcd(first.strides[i], second.strides[j]);
            if (separated(&first, &second, period)) return false;
            common = gcd(common, period);
        }
    }
    return !separated(&first, &second, common);
}

bool matrices_coincide(const mat_matrix *a, const mat_matrix *b) {
    int64_t shift;
    return comparable(&shift, a->buffer, b->buffer) && a->offset == b->offset + shift && same_shape(a, b) &&
           dtype_size(a->dtype) == dtype_size(b->dtype) && (a->rows <= 1 || a->row_stride == b->row_stride) &&
           (a->cols <= 1 || a->col_stride == b->col_stride);
}

bool matrix_overlaps_itself(const mat_matrix *x) {
    if (matrix_is_dense(x) || matrix_is_empty(x)) return false;
    int64_t down = abs64(x->row_stride), across = abs64(x->col_stride);
    if ((x->rows > 1 && !down) || (x->cols > 1 && !across)) return true;
    if (matrix_is_vector(x)) return false;
    int64_t common = gcd(down, across);
    return across / common < x->rows && down / common < x->cols;
}
