/* A plugin that is CUDA's up to the launch: it generates and compiles each kernel for an H100, and runs none. Its
 * second device lacks f64, and takes few parameters, and its third is an Ampere card. Its fourth stands for NVIDIA's
 * OpenCL, which takes PTX but lacks CUDA's functions, and has Clang read the kernels. Memory is only an address. */
#include "cuda/compiler.h"
#include "gpu/factor/factor.h"
#include "gpu/kernel.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static mat_status compile(void **module, bool *compiled, gpu_queue *q, const char *source) {
    TRY(cuda_build_image(module, compiled, source, q->limits.arch));
    return memcmp(*module, "\177ELF", 4) ? fail(MAT_ERR_BACKEND, "the image is no cubin") : MAT_OK;
}

static mat_status read_by_clang(void **module, bool *compiled, gpu_queue *q, const char *source) {
    char path[] = "/tmp/libmat-kernel-XXXXXX";
    char *command[] = {"clang",
                       "-xcl",
                       "-cl-std=CL1.2",
                       "--target=nvptx64--nvcl",
                       "-Dasm=__asm__",
                       "-includeopencl-c.h",
                       "-fsyntax-only",
                       "-w",
                       path,
                       NULL};
    const int file = mkstemp(path);
    pid_t child;
    int result = 1;
    if (dprintf(file, "%s", source) > 0 && !posix_spawnp(&child, *command, NULL, NULL, command, environ))
        waitpid(child, &result, 0);
    close(file);
    unlink(path);
    if (result) return fail(MAT_ERR_BACKEND, "Clang refuses the kernel");
    *compiled = true;
    return (*module = host->alloc(q->device, 1)) ? MAT_OK : MAT_ERR_MEMORY;
}

static void unload(gpu_queue *q, void *module) { host->free(q->device, module); }

static mat_status launch(gpu_queue *q, void *module, gpu_entry entry, const gpu_call *call) {
    (void)module, (void)entry;
    if (call->blocks >= 1 && call->blocks <= INT32_MAX && call->threads <= q->limits.most_threads) return MAT_OK;
    return fail(MAT_ERR_BACKEND, "no device takes this grid");
}

static mat_status scratch(void **memory, gpu_queue *q, size_t bytes) {
    (void)bytes;
    *memory = q;
    return MAT_OK;
}

static mat_status fault_word(void **memory, gpu_queue *q) { return scratch(memory, q, sizeof(int32_t)); }

static mat_status device_count(int32_t *count) {
    *count = 4;
    return MAT_OK;
}

static mat_status open_queue(void **queue, mat_opening *opening) {
    static const gpu_driver driver = {text_of_cuda, compile, unload, launch, scratch, fault_word},
                            opencl = {text_of_opencl, read_by_clang, unload, launch, scratch, fault_word};
    gpu_queue *q = *queue = alloc_zeroed(opening->device, sizeof *q);
    if (!q) return MAT_ERR_MEMORY;
    bool is_meagre = opening->index == 1, is_ampere = opening->index == 2;
    *q = (gpu_queue){&driver,
                     q,
                     opening->device,
                     {132, 1024, is_meagre ? 512 : 4096, .has_f64 = !is_meagre, .shuffles = true,
                      .arch = is_ampere ? 86 : 90, .most_shared_bytes = (is_ampere ? 99 : 227) << 10}};
    if (opening->index == 3) *q = (gpu_queue){&opencl, q, q->device, {132, 1024, 4096, true, true}};
    opening->flags = GPU_ABILITIES | MAT_DEVICE_PREPARES_AHEAD;
    return MAT_OK;
}

static void close_queue(void *queue) {
    gpu_release_routines(queue);
    host->free(NULL, queue);
}

static mat_status alloc(void **memory, void *queue, size_t bytes) {
    (void)queue, (void)bytes;
    *memory = host->alloc(NULL, 1);
    return *memory ? MAT_OK : MAT_ERR_MEMORY;
}

static void release(void *queue, void *memory, size_t bytes) {
    (void)queue, (void)bytes;
    host->free(NULL, memory);
}

static mat_status copy(void *queue, const mat_copy_region *region) {
    (void)queue, (void)region;
    return MAT_OK;
}

static mat_status routine(void *queue, const mat_routine *r) {
    mat_status status = gpu_routine(queue, r);
    return status == MAT_ERR_UNSUPPORTED && r->kind == MAT_ROUTINE_GEMM ? gpu_multiply_batch(queue, r) : status;
}

static mat_status work(void *queue, const mat_work *w) {
    static const gpu_solvers solvers = {scratch, gpu_multiply_stack};
    mat_status status = gpu_work(queue, w);
    if (status == MAT_ERR_UNSUPPORTED && is_solver_work(w)) return gpu_solve_large(queue, &solvers, w);
    if (status != MAT_ERR_UNSUPPORTED || w->kind != MAT_WORK_KIND_GEMM) return status;
    TRY(gpu_list_stack(queue, queue, w));
    return gpu_multiply_stack(queue, w);
}

const mat_backend *mat_backend_entry(const mat_host *offered) {
    static const mat_backend table = {
        sizeof table, MAT_ABI_MAJOR, MAT_ABI_MINOR, "offline", device_count, open_queue,  close_queue,
        alloc,        release,       copy,          copy,      NULL,         gpu_compile, gpu_release_kernel,
        gpu_launch,   routine,       .work = work};
    host = offered;
    return &table;
}
