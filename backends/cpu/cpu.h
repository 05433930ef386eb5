/* The CPU plugin: a block interpreter over precompiled kernels, a thread pool, and an engine for products. */
#ifndef MAT_CPU_CPU_H
#define MAT_CPU_CPU_H

#include "cpu/kernels.h"
#include "plugin.h"

#include <stdatomic.h>

enum { MOST_THREADS = 256 };

typedef struct {
    mat_device *device;
    bool arena;
    int32_t threads;
    atomic_bool bad_index;
    char *scratch;
    size_t scratch_bytes;
    void *product_scratch;
    size_t product_scratch_bytes;
} cpu_queue;

/* Filled, for the best instruction set that the machine has and MAT_CPU_ISA allows, before any queue opens. */
extern kernel_table kernels;

typedef struct {
    const char *isa; /* NULL if MAT_CPU_ISA names none. */
    bool wide;       /* AVX2 or better. */
    int32_t threads;
    int64_t memory_bytes, second_cache_bytes;
    int64_t stream_above; /* Larger outputs would not stay in the cache, so they bypass it. */
} machine_facts;

extern machine_facts machine;

/* INT64_MAX where the process's control groups set no limit. */
typedef struct {
    int64_t cpus, memory_bytes;
} cgroup_limits;

cgroup_limits cgroup_read(void);

/* Sets `machine` and `kernels`, once. */
void machine_discover(void);

/* Asks Linux, once, for the use of AMX's tiles. The grant is for the whole process and enlarges its signal frames. */
bool machine_grants_tiles(void);

/* Runs `count` parts on up to `threads` threads, numbered from 0 for the caller. Workers that other callers have
 * are not waited for, so the caller may run them all. */
typedef void (*part_fn)(void *payload, int64_t part, int32_t thread);
void pool_run(int32_t threads, int64_t count, part_fn run, void *payload);

/* The same, but the parts start in their order, where `pool_run` gives a thread neighbours. */
void pool_run_in_order(int32_t threads, int64_t count, part_fn run, void *payload);

/* Whether work that could be shared ended, as noted, so lately that workers who had taken part would still be awake. */
bool pool_in_demand(void);
void pool_note_demand(void);

mat_status cpu_compile(void **kernel, void *queue, const mat_program *program);
void cpu_release_kernel(void *queue, void *kernel);
mat_status cpu_launch(void *queue, void *kernel, const mat_launch *launch);
mat_status cpu_routine(void *queue, const mat_routine *routine);
mat_status cpu_work(void *queue, const mat_work *work);

/* The `alloc` and `free` slots. */
mat_status cpu_alloc(void **memory, void *queue, size_t bytes);
void cpu_free(void *queue, void *memory, size_t bytes);

/* The routines up to trsm, MAT_WORK_KIND_GEMM, and the end of their scratch. */
mat_status cpu_product(cpu_queue *q, const mat_routine *routine);
mat_status cpu_product_work(cpu_queue *q, const mat_work *work);
void cpu_product_release(cpu_queue *q);

#endif
