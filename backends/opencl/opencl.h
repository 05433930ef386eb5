/* The OpenCL plugin: OpenCL 1.2 through the ICD loader, with CLBlast for BLAS. */
#ifndef MAT_OPENCL_OPENCL_H
#define MAT_OPENCL_OPENCL_H

#include "gpu/gpu.h"

#include <CL/cl.h>

typedef struct pinned_block pinned_block;

typedef struct {
    gpu_queue gpu;
    cl_device_id id;
    cl_context context;
    cl_command_queue commands;
    bool shares_memory; /* With the host. */
    const char *options;
    char compiler[512];
    cl_mem scratch, fault;
    size_t scratch_bytes;
    bool may_have_faulted;
    pinned_block *pinned;
    uint32_t warm_routines; /* A bit for each routine and type that CLBlast has compiled. */
} opencl_queue;

extern const gpu_driver opencl_driver;

/* MAT_OK for CL_SUCCESS, and otherwise a failure that names `what`. */
mat_status opencl_status(cl_int code, const char *what);
#define CL(function, ...) opencl_status(function(__VA_ARGS__), #function)

mat_status opencl_device_count(int32_t *count);

/* Sets the queue's device, context and limits, and answers the opening. */
mat_status opencl_describe(opencl_queue *q, mat_opening *opening);

mat_status opencl_alloc(void **memory, void *queue, size_t bytes);
void opencl_free(void *queue, void *memory, size_t bytes);
mat_status opencl_write(void *queue, const mat_copy_region *region);
mat_status opencl_read(void *queue, const mat_copy_region *region);
mat_status opencl_map(void **mapped, void *queue, void *memory, size_t offset, size_t bytes, int32_t writable);
mat_status opencl_unmap(void *queue, void *memory, void *mapped);
mat_status opencl_alloc_pinned(void **mapped, void *queue, size_t bytes);
void opencl_free_pinned(void *queue, void *mapped, size_t bytes);

mat_status opencl_routine(void *queue, const mat_routine *routine);

#endif
