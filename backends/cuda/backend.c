/* The CUDA table, its queues and their streams. */
#include "cuda/compiler.h"
#include "cuda/queue.h"
#include "shelter.h"

#include <stdlib.h>

enum { MOST_THREADS = 1024, MOST_PARAMETER_BYTES = 4096 };

mat_status cuda_failure(CUresult result, const char *what) {
    const char *name = "an unknown error", *cause = "";
    cu.cuGetErrorName(result, &name);
    cu.cuGetErrorString(result, &cause);
    return fail(result == CUDA_ERROR_OUT_OF_MEMORY ? MAT_ERR_MEMORY : MAT_ERR_BACKEND, "%s gave %s: %s", what,
                name ? name : "an unknown error", cause ? cause : "");
}

static mat_status device_count(int32_t *count) {
    TRY(load_driver());
    *count = 0;
    CUresult result = cu.cuInit(0);
    if (result == CUDA_ERROR_NO_DEVICE) return MAT_OK;
    TRY(cuda_status(result, "cuInit"));
    return CU(cuDeviceGetCount, count);
}

static void release_resources(cuda_queue *q) {
    IN_CONTEXT_RELAXED(q);
    if (q->own_stream) cu.cuStreamSynchronize(q->stream);
    gpu_release_routines(&q->gpu);
    products_release(q);
    solver_release(q);
    if (q->scratch) cuda_free(q, q->scratch, q->scratch_bytes);
    if (q->fault) cuda_free_pinned(q, (void *)q->fault, sizeof *q->fault);
    if (q->event) cu.cuEventDestroy(q->event);
    if (q->own_stream) cu.cuStreamDestroy(q->own_stream);
}

static void close_queue(void *queue) {
    cuda_queue *q = queue;
    if (q->capture) {
        capture_release(q);
        return;
    }
    if (q->context) {
        release_resources(q);
        cu.cuDevicePrimaryCtxRelease(q->device);
    }
    host->free(q->gpu.device, q);
}

static mat_status start(cuda_queue *q, mat_opening *opening) {
    int processors, shared_bytes;
    size_t memory;
    TRY(CU(cuDeviceGet, &q->device, opening->index));
    TRY(CU(cuDeviceGetName, opening->description, sizeof opening->description, q->device));
    TRY(CU(cuDeviceTotalMem, &memory, q->device));
    TRY(CU(cuDeviceGetAttribute, &processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, q->device));
    TRY(CU(cuDeviceGetAttribute, &shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, q->device));
    opening->flags = MAT_DEVICE_GPU | MAT_DEVICE_POINTERS | MAT_DEVICE_PREPARES_AHEAD | GPU_ABILITIES;
    opening->memory_bytes = memory;
    q->arch = architecture_of(q->device);
    const char *cudnn = getenv("MAT_CUDNN");
    q->shuns_cudnn = cudnn && *cudnn == '0';
    obstacle why;
    bool compiles = cuda_can_compile(q->arch, &why);
    if (!compiles) mark_obstructed(opening, &why);
    q->gpu.limits = (gpu_limits){processors,
                                 MOST_THREADS,
                                 MOST_PARAMETER_BYTES,
                                 .has_f64 = true,
                                 .shuffles = true,
                                 .pointers = true,
                                 .arch = compiles ? cuda_target_of(q->arch) : 0,
                                 .most_shared_bytes = shared_bytes};
    int version = 0;
    cu.cuDriverGetVersion(&version);
    q->starts_early = q->gpu.limits.arch >= 90 && version >= 12030; /* Earlier drivers' graphs cannot hold that. */

    TRY(CU(cuDevicePrimaryCtxRetain, &q->context, q->device));
    IN_CONTEXT(q);
    TRY(CU(cuStreamCreate, &q->own_stream, CU_STREAM_NON_BLOCKING));
    q->stream = q->own_stream;
    return CU(cuEventCreate, &q->event, CU_EVENT_DISABLE_TIMING);
}

static mat_status open_queue(void **queue, mat_opening *opening) {
    cuda_queue *q = alloc_zeroed(opening->device, sizeof *q);
    if (!q) return MAT_ERR_MEMORY;
    q->gpu = (gpu_queue){.driver = &cuda_driver, .owner = &q->gpu, .device = opening->device};
    mat_status status = start(q, opening);
    if (status == MAT_OK)
        *queue = q;
    else
        close_queue(q);
    return status;
}

static mat_status synchronize(void *queue, int32_t everything) {
    const cuda_queue *q = queue;
    IN_CONTEXT_RELAXED(q);
    TRY(everything ? synchronize_context() : CU(cuStreamSynchronize, q->stream));
    if (!q->fault || !*q->fault) return MAT_OK;
    *q->fault = 0;
    return MAT_ERR_INDEX;
}

static void *get_stream(void *queue) { return ((cuda_queue *)queue)->stream; }

static mat_status order_streams(void *queue, void *earlier, void *later) {
    const cuda_queue *q = queue;
    if (earlier == later) return MAT_OK;
    IN_CONTEXT(q);
    TRY(CU(cuEventRecord, q->event, earlier));
    return CU(cuStreamWaitEvent, later, q->event, 0);
}

static mat_status set_stream(void *queue, void *stream) {
    cuda_queue *q = queue;
    TRY(order_streams(q, q->stream, stream));
    q->stream = stream;
    return MAT_OK;
}

static void release_mark(void *queue, void *event) {
    IN_CONTEXT_RELAXED((cuda_queue *)queue);
    cu.cuEventDestroy(event);
}

static mat_status mark(void **out, void *queue) {
    const cuda_queue *q = queue;
    IN_CONTEXT(q);
    TRY(CU(cuEventCreate, (CUevent *)out, CU_EVENT_DEFAULT));
    mat_status status = CU(cuEventRecord, *out, q->stream);
    if (status != MAT_OK) release_mark(queue, *out);
    return status;
}

static mat_status time_between(int64_t *nanoseconds, void *queue, void *from, void *to) {
    IN_CONTEXT_RELAXED((cuda_queue *)queue);
    float milliseconds;
    TRY(CU(cuEventSynchronize, from));
    TRY(CU(cuEventSynchronize, to));
    TRY(CU(cuEventElapsedTime, &milliseconds, from, to));
    *nanoseconds = (int64_t)(1e6 * milliseconds);
    return MAT_OK;
}

const mat_backend *mat_backend_entry(const mat_host *offered) {
    static const mat_backend table = {
        .size = sizeof table,
        .abi_major = MAT_ABI_MAJOR,
        .abi_minor = MAT_ABI_MINOR,
        .name = "cuda",
        .device_count = device_count,
        .open = open_queue,
        .close = close_queue,
        .alloc = cuda_alloc,
        .free = cuda_free,
        .write = cuda_write,
        .read = cuda_read,
        .synchronize = synchronize,
        .compile = gpu_compile,
        .release_kernel = gpu_release_kernel,
        .launch = gpu_launch,
        .routine = cuda_routine,
        .alloc_pinned = cuda_alloc_pinned,
        .free_pinned = cuda_free_pinned,
        .get_stream = get_stream,
        .set_stream = set_stream,
        .order_streams = order_streams,
        .capture_begin = capture_begin,
        .capture_node = capture_node,
        .capture_end = capture_end,
        .capture_launch = capture_launch,
        .work = cuda_work,
        .mark = mark,
        .time_between = time_between,
        .release_mark = release_mark,
    };
    host = offered;
    return shelter_table(&table);
}
