/* What the CUDA and OpenCL plugins share: one generator of kernels, and the logic that sizes their launches. */
#ifndef MAT_GPU_GPU_H
#define MAT_GPU_GPU_H

#include "common/scalar.h"
#include "gpu/geometry.h"
#include "plugin.h"

enum { THREADS = 256, WARP = 32, MOST_OPERANDS = 160, MOST_WORDS = 5 * MOST_OPERANDS };

static inline int64_t power_of_two_below(int64_t x) { return (int64_t)1 << (63 - __builtin_clzll((uint64_t)x)); }
static inline int64_t power_of_two_above(int64_t x) { return x <= 1 ? 1 : 2 * power_of_two_below(x - 1); }

/* The batch of a launch or a work. Without one, it has rank 0 and one member. */
typedef struct {
    const mat_batch_axis *axes;
    int64_t rank, members;
} gpu_batch;

/* A module has the kernel `run`, and for work in two steps also `finish`. */
typedef enum { ENTRY_RUN, ENTRY_FINISH, ENTRY_COUNT } gpu_entry;
extern const char *const entry_names[ENTRY_COUNT];

/* A kernel's parameters: `pointer_count` buffers, of which the last two are the scratch and the word that reports a
 * bad index, and then `bytes` of `values` as one struct. */
typedef struct {
    const char *name;
    int64_t blocks;
    int32_t threads, pointer_count;
    int32_t shared_bytes; /* Of CUDA's `extern __shared__`. */
    size_t bytes;
    void *pointers[MOST_OPERANDS + 2];
    struct {
        geometry g;
        int64_t words[MOST_WORDS];
    } values;
} gpu_call;

typedef struct gpu_queue gpu_queue;

typedef struct {
    const char *dialect;
    /* It sets `compiled` unless the disk cache served. With MAT_DEVICE_PREPARES_AHEAD, threads call it at once. */
    mat_status (*compile)(void **module, bool *compiled, gpu_queue *q, const char *source);
    void (*unload)(gpu_queue *q, void *module);
    mat_status (*launch)(gpu_queue *q, void *module, gpu_entry entry, const gpu_call *call);
    /* Memory for the next launches, which nothing that runs at the same time uses. */
    mat_status (*scratch)(void **memory, gpu_queue *q, size_t bytes);
    /* The word that a kernel sets on a bad index, and that the next synchronize is to look at. */
    mat_status (*fault_word)(void **memory, gpu_queue *q);
} gpu_driver;

/* Compute capabilities. */
enum { AMPERE = 80, HOPPER = 90 };

typedef struct {
    int32_t processors;
    int32_t most_threads; /* In a block: a power of two. Below 32, all work falls back. */
    size_t most_parameter_bytes;
    bool has_f64;
    bool shuffles; /* It takes PTX, and has warps of 32. */
    bool pointers; /* A buffer is an address; otherwise it is a handle on aligned memory. */
    /* CUDA's alone: the compute capability that kernels are compiled for, such as 90, and the most shared memory that
     * a block may ask for. */
    int32_t arch, most_shared_bytes;
} gpu_limits;

/* The size of a block, unless its kernel has a reason for another. */
static inline uint16_t usual_threads(const gpu_limits *limits) {
    return (uint16_t)smaller(THREADS, limits->most_threads);
}

static inline bool supports_type(const gpu_limits *limits, mat_dtype dtype) {
    return limits->most_threads >= WARP && dtype_valid(dtype) && (dtype != MAT_F64 || limits->has_f64);
}

static inline bool parameters_fit(const gpu_limits *limits, int32_t pointer_count, size_t value_bytes) {
    return (size_t)pointer_count * sizeof(uint64_t) + value_bytes <= limits->most_parameter_bytes;
}

typedef struct gpu_module gpu_module;
typedef struct stock_module stock_module;
typedef struct dot_kernel dot_kernel;

/* The first member of each plugin's queue. */
struct gpu_queue {
    const gpu_driver *driver;
    gpu_queue *owner; /* Of the modules: itself, unless it is a capture. */
    mat_device *device;
    gpu_limits limits;
    stock_module *stock; /* These two lists are what routines and works have compiled. */
    dot_kernel *dots;
    gpu_module *waiting; /* Those that are written and not yet loaded. */
};

/* The flags of an opening that these slots earn. */
enum { GPU_ABILITIES = MAT_DEVICE_BATCHES | MAT_DEVICE_MIXED_PRODUCTS };

/* Slots of the backend table. */
mat_status gpu_compile(void **kernel, void *queue, const mat_program *program);
void gpu_release_kernel(void *queue, void *kernel);
mat_status gpu_launch(void *queue, void *kernel, const mat_launch *launch);

/* These two run what no BLAS has, and the products that libmat's own kernels do faster. They decline the rest. */
mat_status gpu_routine(gpu_queue *q, const mat_routine *routine);
mat_status gpu_work(gpu_queue *q, const mat_work *work);

static inline bool is_blas_routine(const mat_routine *r) {
    return is_product_routine(r->kind) && dtype_valid(r->c.dtype) && dtype_is_float(r->c.dtype) &&
           (r->kind != MAT_ROUTINE_GEMM || r->a.dtype == r->b.dtype);
}

/* Those of `work_linalg.h`. */
bool is_solver_work(const mat_work *work);

/* Gives the routine of a MAT_WORK_KIND_GEMM's first member, and says whether that has taken in the whole batch, which
 * it can for one axis of steps that go forward. */
bool stack_as_routine(mat_routine *out, const mat_work *work);

/* Whether a gemm of a few `f32` rows is so small that on NVIDIA's GPUs several passes of dot products beat a BLAS. */
bool gpu_dots_are_brief(const gpu_queue *q, const mat_routine *gemm);

/* These compute a gemm that the first two have declined, and that the BLAS cannot do in one launch. */
mat_status gpu_multiply_batch(gpu_queue *q, const mat_routine *gemm);
mat_status gpu_multiply_stack(gpu_queue *q, const mat_work *work);

/* Writes the address of each member's `a` to the device's `addresses`, then those of `b`, then those of `c`. */
mat_status gpu_list_stack(void *addresses, gpu_queue *q, const mat_work *work);

void gpu_release_routines(gpu_queue *q);

#endif
