/* The layouts and numbers that the DLPack 1.x specification fixes, as far as libmat uses them. */
#ifndef MAT_INTEROP_TENSOR_H
#define MAT_INTEROP_TENSOR_H

#include <stdint.h>

enum { DL_MAJOR = 1, DL_MINOR = 0 };
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_OPENCL = 4, DL_CUDA_MANAGED = 13 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* In elements, or NULL for row-major. */
    uint64_t byte_offset;
} dl_tensor;

typedef struct DLManagedTensor {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct DLManagedTensor *self);
} dl_legacy;

/* Every major version keeps the fields up to `deleter` in place. */
typedef struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

static inline void delete_legacy(void *managed) {
    dl_legacy *t = managed;
    if (t->deleter) t->deleter(t);
}

static inline void delete_versioned(void *managed) {
    dl_versioned *t = managed;
    if (t->deleter) t->deleter(t);
}

#endif
