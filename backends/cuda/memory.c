#include "cuda/queue.h"

mat_status cuda_alloc(void **memory, void *queue, size_t bytes) {
    IN_CONTEXT_RELAXED(queue);
    CUdeviceptr address = 0;
    mat_status status = CU(cuMemAlloc, &address, bytes);
    *memory = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
    return status == MAT_ERR_MEMORY ? fail(status, "cuda: out of memory for %zu bytes", bytes) : status;
}

void cuda_free(void *queue, void *memory, size_t bytes) {
    (void)bytes;
    IN_CONTEXT_RELAXED(queue);
    cu.cuStreamSynchronize(((cuda_queue *)queue)->stream);
    cu.cuMemFree((CUdeviceptr)memory);
}

mat_status cuda_alloc_pinned(void **memory, void *queue, size_t bytes) {
    IN_CONTEXT_RELAXED(queue);
    return CU(cuMemHostAlloc, memory, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
}

void cuda_free_pinned(void *queue, void *memory, size_t bytes) {
    (void)bytes;
    IN_CONTEXT_RELAXED(queue);
    cu.cuMemFreeHost(memory);
}

static mat_status copy_runs(const cuda_queue *q, const mat_copy_region *r, bool writes) {
    CUdeviceptr device = (CUdeviceptr)r->memory + r->offset;
    if (r->height > 1 && (r->pitch | r->host_pitch) <= INT32_MAX) {
        CUDA_MEMCPY2D copy = {
            .srcMemoryType = writes ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
            .dstMemoryType = writes ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
            .srcPitch = writes ? r->host_pitch : r->pitch,
            .dstPitch = writes ? r->pitch : r->host_pitch,
            .srcHost = r->host,
            .dstHost = r->host,
            .srcDevice = device,
            .dstDevice = device,
            .WidthInBytes = r->width,
            .Height = r->height,
        };
        return CU(cuMemcpy2DAsync, &copy, q->stream);
    }
    for (size_t i = 0; i < r->height; i++) {
        char *near = (char *)r->host + i * r->host_pitch;
        TRY(writes ? CU(cuMemcpyHtoDAsync, device + i * r->pitch, near, r->width, q->stream)
                   : CU(cuMemcpyDtoHAsync, near, device + i * r->pitch, r->width, q->stream));
    }
    return MAT_OK;
}

mat_status cuda_write(void *queue, const mat_copy_region *region) {
    const cuda_queue *q = queue;
    IN_CONTEXT_RELAXED(q);
    TRY(copy_runs(q, region, true));
    return region->blocking ? CU(cuStreamSynchronize, q->stream) : MAT_OK;
}

mat_status cuda_read(void *queue, const mat_copy_region *region) {
    const cuda_queue *q = queue;
    IN_CONTEXT_RELAXED(q);
    TRY(copy_runs(q, region, false));
    return region->blocking ? CU(cuStreamSynchronize, q->stream) : MAT_OK;
}
