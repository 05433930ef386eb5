/* Compiling and launching generated kernels. */
#include "gpu/cache.h"
#include "gpu/kernel.h"
#include "opencl/opencl.h"
#include "shelter.h"

#include <string.h>

typedef struct {
    cl_program program;
    cl_kernel entries[ENTRY_COUNT];
    size_t most_threads; /* In a block of any entry. It is 0 if the module is beyond the device altogether. */
} module;

static cl_program from_cache(const opencl_queue *q, const cache_key *key) {
    size_t size;
    unsigned char *binary = cache_load(&size, key);
    cl_program program =
        binary ? clCreateProgramWithBinary(q->context, 1, &q->id, &size, (const unsigned char **)&binary, NULL, NULL)
               : NULL;
    host->free(NULL, binary);
    if (!program || clBuildProgram(program, 1, &q->id, q->options, NULL, NULL) == CL_SUCCESS) return program;
    clReleaseProgram(program);
    return NULL;
}

static void to_cache(cl_program program, const cache_key *key) {
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = size ? host->alloc(NULL, size) : NULL;
    if (binary && clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        cache_store(key, binary, size);
    host->free(NULL, binary);
}

/* Some drivers, NVIDIA's and AMD's among them, tell of too much local memory only in the log. */
static mat_status build_failure(const opencl_queue *q, cl_program program) {
    size_t size = 0;
    clGetProgramBuildInfo(program, q->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = alloc_zeroed(NULL, size + 1);
    if (log) clGetProgramBuildInfo(program, q->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    bool too_large =
        log && (strstr(log, "uses too much") || strstr(log, "limit exceeded") || strstr(log, "exceeds limit"));
    if (!too_large) report("opencl: a kernel does not compile: %s", log ? log : "");
    host->free(NULL, log);
    return too_large ? MAT_ERR_UNSUPPORTED : MAT_ERR_BACKEND;
}

static mat_status build(cl_program *out, bool *compiled, const opencl_queue *q, const char *source) {
    const cache_key key = {q->compiler, source};
    *out = from_cache(q, &key);
    if (*out) return MAT_OK;
    cl_int code;
    *out = clCreateProgramWithSource(q->context, 1, &source, NULL, &code);
    TRY(opencl_status(code, "clCreateProgramWithSource"));
    code = clBuildProgram(*out, 1, &q->id, q->options, NULL, NULL);
    if (is_limit(code)) return MAT_ERR_UNSUPPORTED;
    TRY(code == CL_BUILD_PROGRAM_FAILURE ? build_failure(q, *out) : opencl_status(code, "clBuildProgram"));
    *compiled = true;
    to_cache(*out, &key);
    return MAT_OK;
}

static void unload(gpu_queue *queue, void *loaded) {
    module *m = loaded;
    for (int i = 0; i < ENTRY_COUNT; i++)
        if (m->entries[i]) clReleaseKernel(m->entries[i]);
    if (m->program) clReleaseProgram(m->program);
    host->free(queue->device, m);
}

/* A kernel that takes many registers may allow smaller blocks than its device does. Local memory is checked here
 * because some drivers abort, or wrap around, when they are given too much. */
static size_t most_threads_of(const opencl_queue *q, cl_kernel kernel) {
    size_t threads = SIZE_MAX;
    cl_ulong local_bytes = 0;
    if (!q->trusts_kernel_info) return threads;
    clGetKernelWorkGroupInfo(kernel, q->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof threads, &threads, NULL);
    clGetKernelWorkGroupInfo(kernel, q->id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, NULL);
    return local_bytes <= q->local_bytes ? threads : 0;
}

typedef struct {
    module *module;
    bool *compiled;
    const opencl_queue *queue;
    const char *source;
} module_order;

/* A module that is beyond the device is kept all the same, so that it is not compiled again for each launch. */
static mat_status make_module(void *payload) {
    const module_order *order = payload;
    module *m = order->module;
    mat_status status = build(&m->program, order->compiled, order->queue, order->source);
    if (status != MAT_OK) return status == MAT_ERR_UNSUPPORTED ? MAT_OK : status;
    m->most_threads = SIZE_MAX;
    for (int i = 0; i < ENTRY_COUNT; i++) {
        cl_int code;
        m->entries[i] = clCreateKernel(m->program, entry_names[i], &code);
        size_t most = m->entries[i] ? most_threads_of(order->queue, m->entries[i]) : is_limit(code) ? 0 : SIZE_MAX;
        if (most < m->most_threads) m->most_threads = most;
    }
    return MAT_OK;
}

static mat_status compile(void **out, bool *compiled, gpu_queue *queue, const char *source) {
    const opencl_queue *q = (opencl_queue *)queue;
    module *m = alloc_zeroed(queue->device, sizeof *m);
    if (!m) return MAT_ERR_MEMORY;
    mat_status status = run_sheltered(make_module, &(module_order){m, compiled, q, source});
    exit_get_ahead();
    if (status != MAT_OK) {
        unload(queue, m);
        return opencl_explain(q, status);
    }
    *out = m;
    return MAT_OK;
}

static mat_status launch(gpu_queue *queue, void *loaded, gpu_entry entry, const gpu_call *call) {
    opencl_queue *q = (opencl_queue *)queue;
    const module *m = loaded;
    size_t local = (size_t)call->threads, global = local * (size_t)call->blocks;
    if (local > m->most_threads) return MAT_ERR_UNSUPPORTED;
    cl_kernel kernel = m->entries[entry];
    for (int32_t i = 0; i < call->pointer_count; i++)
        TRY(CL(clSetKernelArg, kernel, (cl_uint)i, sizeof(cl_mem), &call->pointers[i]));
    TRY(CL(clSetKernelArg, kernel, (cl_uint)call->pointer_count, call->bytes, &call->values));
    cl_int code = clEnqueueNDRangeKernel(q->commands, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    q->kernels_queued += code == CL_SUCCESS;
    return is_limit(code) ? MAT_ERR_UNSUPPORTED : opencl_status(code, "clEnqueueNDRangeKernel");
}

mat_status opencl_launch(void *queue, void *kernel, const mat_launch *work) {
    const opencl_queue *q = queue;
    uint64_t before = q->kernels_queued;
    mat_status status = gpu_launch(queue, kernel, work);
    bool spoiled = work->flags & MAT_WORK_IN_PLACE && q->kernels_queued != before;
    return status == MAT_ERR_UNSUPPORTED && spoiled ? refused_midway() : status;
}

static mat_status scratch(void **memory, gpu_queue *queue, size_t bytes) {
    opencl_queue *q = (opencl_queue *)queue;
    if (bytes > q->scratch_bytes) {
        void *larger_one;
        TRY(opencl_alloc(&larger_one, q, bytes));
        if (q->scratch) clReleaseMemObject(q->scratch);
        q->scratch = larger_one;
        q->scratch_bytes = bytes;
    }
    *memory = q->scratch;
    return MAT_OK;
}

static mat_status fault_word(void **memory, gpu_queue *queue) {
    opencl_queue *q = (opencl_queue *)queue;
    cl_int code = CL_SUCCESS;
    if (!q->fault) q->fault = clCreateBuffer(q->context, CL_MEM_COPY_HOST_PTR, sizeof(cl_int), &(cl_int){0}, &code);
    q->may_have_faulted = code == CL_SUCCESS;
    *memory = q->fault;
    return opencl_status(code, "clCreateBuffer");
}

const gpu_driver opencl_driver = {text_of_opencl, compile, unload, launch, scratch, fault_word};
