/* Compiling and launching generated kernels. */
#include "gpu/cache.h"
#include "gpu/kernel.h"
#include "opencl/opencl.h"

typedef struct {
    cl_program program;
    cl_kernel entries[ENTRY_COUNT];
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

static mat_status build_failure(const opencl_queue *q, cl_program program) {
    size_t size = 0;
    clGetProgramBuildInfo(program, q->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = alloc_zeroed(NULL, size + 1);
    if (log) clGetProgramBuildInfo(program, q->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    report("opencl: a kernel does not compile: %s", log ? log : "");
    host->free(NULL, log);
    return MAT_ERR_BACKEND;
}

static mat_status build(cl_program *out, const opencl_queue *q, const char *source) {
    const cache_key key = {q->compiler, source};
    *out = from_cache(q, &key);
    if (*out) return MAT_OK;
    cl_int code;
    *out = clCreateProgramWithSource(q->context, 1, &source, NULL, &code);
    TRY(opencl_status(code, "clCreateProgramWithSource"));
    code = clBuildProgram(*out, 1, &q->id, q->options, NULL, NULL);
    TRY(code == CL_BUILD_PROGRAM_FAILURE ? build_failure(q, *out) : opencl_status(code, "clBuildProgram"));
    host->compiled(q->gpu.device);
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

static mat_status compile(void **out, gpu_queue *queue, const char *source) {
    module *m = alloc_zeroed(queue->device, sizeof *m);
    if (!m) return MAT_ERR_MEMORY;
    mat_status status = build(&m->program, (opencl_queue *)queue, source);
    if (status != MAT_OK) {
        unload(queue, m);
        return status;
    }
    for (int i = 0; i < ENTRY_COUNT; i++) m->entries[i] = clCreateKernel(m->program, entry_names[i], NULL);
    *out = m;
    return MAT_OK;
}

static mat_status launch(gpu_queue *queue, void *loaded, gpu_entry entry, const gpu_call *call) {
    const opencl_queue *q = (opencl_queue *)queue;
    cl_kernel kernel = ((module *)loaded)->entries[entry];
    for (int32_t i = 0; i < call->pointer_count; i++)
        TRY(CL(clSetKernelArg, kernel, (cl_uint)i, sizeof(cl_mem), &call->pointers[i]));
    TRY(CL(clSetKernelArg, kernel, (cl_uint)call->pointer_count, call->bytes, &call->values));
    size_t local = (size_t)call->threads, global = local * (size_t)call->blocks;
    cl_int code = clEnqueueNDRangeKernel(q->commands, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    /* A kernel that takes many registers may allow smaller blocks than its device does. */
    if (code == CL_INVALID_WORK_GROUP_SIZE && entry == ENTRY_RUN) return MAT_ERR_UNSUPPORTED;
    return opencl_status(code, "clEnqueueNDRangeKernel");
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
