/* Loading and launching generated kernels. */
#include "cuda/compiler.h"
#include "cuda/queue.h"
#include "gpu/kernel.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
int range_begin(const char *name) { return nvtxRangePushA(name); }
void range_end(const int *level) { (void)level, nvtxRangePop(); }
#else
int range_begin(const char *name) { return (void)name, 0; }
void range_end(const int *level) { (void)level; }
#endif

typedef struct {
    CUmodule handle;
    CUfunction entries[ENTRY_COUNT];
    int32_t shared_bytes[ENTRY_COUNT]; /* What each has been allowed. */
} module;

static mat_status load_module(module *m, bool *compiled, const cuda_queue *q, const char *source) {
    void *image;
    TRY(cuda_build_image(&image, compiled, source, q->arch));
    IN_CONTEXT_RELAXED(q);
    mat_status status = CU(cuModuleLoadData, &m->handle, image);
    host->free(NULL, image);
    return status;
}

static mat_status compile(void **out, bool *compiled, gpu_queue *queue, const char *source) {
    module *m = alloc_zeroed(queue->device, sizeof *m);
    mat_status status = m ? load_module(m, compiled, (cuda_queue *)queue, source) : MAT_ERR_MEMORY;
    if (status == MAT_OK)
        *out = m;
    else
        host->free(queue->device, m);
    return status;
}

static void unload(gpu_queue *queue, void *loaded) {
    const cuda_queue *q = (cuda_queue *)queue;
    IN_CONTEXT_RELAXED(q);
    cu.cuStreamSynchronize(q->stream);
    cu.cuModuleUnload(((module *)loaded)->handle);
    host->free(queue->device, loaded);
}

static mat_status launch(gpu_queue *queue, void *loaded, gpu_entry entry, const gpu_call *call) {
    const cuda_queue *q = (cuda_queue *)queue;
    if (call->blocks > INT32_MAX) return fail(MAT_ERR_SHAPE, "cuda: the work needs more blocks than a grid has");
    void *parameters[COUNT_OF(call->pointers) + 1];
    for (int32_t i = 0; i < call->pointer_count; i++) parameters[i] = (void *)&call->pointers[i];
    parameters[call->pointer_count] = (void *)&call->values;
    IN_CONTEXT(q);
    module *m = loaded;
    if (!m->entries[entry]) TRY(CU(cuModuleGetFunction, &m->entries[entry], m->handle, entry_names[entry]));
    if (call->shared_bytes > m->shared_bytes[entry]) {
        TRY(CU(cuFuncSetAttribute, m->entries[entry], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
               call->shared_bytes));
        m->shared_bytes[entry] = call->shared_bytes;
    }
    NAMED(call->name);
    CUlaunchAttribute early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {(unsigned)call->blocks,       1,         1,      (unsigned)call->threads,  1, 1,
                                   (unsigned)call->shared_bytes, q->stream, &early, owner_of(q)->starts_early};
    return CU(cuLaunchKernelEx, &config, m->entries[entry], parameters, NULL);
}

static mat_status scratch(void **memory, gpu_queue *queue, size_t bytes) {
    cuda_queue *q = (cuda_queue *)queue;
    if (q->capture) return capture_scratch(memory, q, bytes);
    if (bytes > q->scratch_bytes) {
        if (q->scratch) cuda_free(q, q->scratch, q->scratch_bytes);
        q->scratch_bytes = 0;
        size_t rounded = (size_t)power_of_two_above((int64_t)bytes);
        TRY(cuda_alloc(&q->scratch, q, rounded));
        q->scratch_bytes = rounded;
    }
    *memory = q->scratch;
    return MAT_OK;
}

static mat_status fault_word(void **memory, gpu_queue *queue) {
    cuda_queue *q = owner_of((cuda_queue *)queue);
    if (!q->fault) {
        TRY(cuda_alloc_pinned(memory, q, sizeof *q->fault));
        q->fault = *memory;
        *q->fault = 0;
    }
    *memory = (void *)q->fault;
    return MAT_OK;
}

const gpu_driver cuda_driver = {text_of_cuda, compile, unload, launch, scratch, fault_word};
