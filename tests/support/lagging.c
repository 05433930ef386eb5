/* A plugin that takes every liberty of a GPU, always and on any machine. It runs the CPU's kernels, but only when it
 * is waited for, and runs the nodes of a graph as far from their recorded order as their edges allow. A missing wait
 * or edge, which real hardware would show once in a while, is then a wrong result every time. */
#include "support/cpu_table.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Memory below the first page stands for an invalid address. */
enum { MOST_PENDING = 1024, FIRST_PAGE = 4096, MOST_EDGES = 64 };

typedef struct {
    void *inner;
    int32_t operand_count;
} kernel;

typedef struct queue queue;

typedef struct work {
    struct work *next;
    enum { WRITE, READ, LAUNCH, ROUTINE, GRAPH, NODE } kind;
    union {
        mat_copy_region region;
        mat_routine routine;
        struct {
            mat_launch launch;
            const kernel *kernel;
        };
        queue *graph;
        struct { /* The work up to the next node is this one's. */
            int32_t edge_count;
            struct work *after[MOST_EDGES];
            bool done;
        };
    };
    mat_operand operands[];
} work;

struct queue {
    mat_device *device;
    void *inner;
    queue *parent; /* Of a capture. */
    work *first, **end;
    int32_t pending;
    bool faulted;
};

static const mat_host *host;
static const mat_backend *cpu;

static void run(queue *q, work *w);

static void run_node(queue *q, work *node) {
    if (node->done) return;
    node->done = true;
    for (int32_t i = node->edge_count - 1; i >= 0; i--) run_node(q, node->after[i]);
    for (work *w = node->next; w && w->kind != NODE; w = w->next) run(q, w);
}

static void run_last_first(queue *q, work *w) {
    while (w && w->kind != NODE) w = w->next;
    if (!w) return;
    w->done = false;
    run_last_first(q, w->next);
    run_node(q, w);
}

static void run(queue *q, work *w) {
    for (int32_t i = 0; w->kind == LAUNCH && i < w->kernel->operand_count; i++)
        q->faulted |= w->operands[i].memory && (uintptr_t)w->operands[i].memory < FIRST_PAGE;
    if (q->faulted) return;
    if (w->kind == WRITE) cpu->write(q->inner, &w->region);
    if (w->kind == READ) cpu->read(q->inner, &w->region);
    if (w->kind == LAUNCH) cpu->launch(q->inner, w->kernel->inner, &w->launch);
    if (w->kind == ROUTINE) cpu->routine(q->inner, &w->routine);
    if (w->kind == GRAPH) run_last_first(q, w->graph->first);
}

static void discard(queue *q) {
    for (work *w = q->first, *next; w; w = next) {
        next = w->next;
        host->free(q->device, w);
    }
    q->first = NULL;
    q->end = &q->first;
    q->pending = 0;
}

static mat_status catch_up(queue *q) {
    for (work *w = q->first; w; w = w->next) run(q, w);
    discard(q);
    return q->faulted ? host->set_error(MAT_ERR_BACKEND, "an illegal memory access was met") : MAT_OK;
}

static mat_status push(queue *q, work w, const mat_operand *operands, int32_t count) {
    if (!q->parent && q->pending++ == MOST_PENDING) catch_up(q);
    work *copy = host->alloc(q->device, sizeof w + (size_t)count * sizeof *operands);
    if (!copy) return MAT_ERR_MEMORY;
    *copy = w;
    if (count) copy->launch.operands = memcpy(copy->operands, operands, (size_t)count * sizeof *operands);
    *q->end = copy;
    q->end = &copy->next;
    return MAT_OK;
}

static mat_status make_queue(void **out, mat_device *device, void *inner, queue *parent) {
    queue *q = host->alloc(device, sizeof *q);
    if (!q) return MAT_ERR_MEMORY;
    *q = (queue){device, inner, parent, .end = &q->first};
    *out = q;
    return MAT_OK;
}

static mat_status open_queue(void **out, mat_opening *opening) {
    void *inner;
    mat_status status = cpu->open(&inner, opening);
    if (status != MAT_OK) return status;
    opening->flags = MAT_DEVICE_POINTERS;
    status = make_queue(out, opening->device, inner, NULL);
    if (status != MAT_OK) cpu->close(inner);
    return status;
}

static void close_queue(void *handle) {
    queue *q = handle;
    catch_up(q->parent ? q->parent : q);
    discard(q);
    if (!q->parent) cpu->close(q->inner);
    host->free(q->device, q);
}

static mat_status alloc_memory(void **memory, void *handle, size_t bytes) {
    return cpu->alloc(memory, ((queue *)handle)->inner, bytes);
}

static void free_memory(void *handle, void *memory, size_t bytes) {
    catch_up(handle);
    cpu->free(((queue *)handle)->inner, memory, bytes);
}

static mat_status copy(queue *q, work w) {
    mat_status status = push(q, w, NULL, 0);
    return status == MAT_OK && w.region.blocking ? catch_up(q) : status;
}

static mat_status write_region(void *q, const mat_copy_region *r) {
    return copy(q, (work){.kind = WRITE, .region = *r});
}
static mat_status read_region(void *q, const mat_copy_region *r) { return copy(q, (work){.kind = READ, .region = *r}); }

static mat_status synchronize(void *handle, int32_t everything) {
    mat_status status = catch_up(handle);
    return status == MAT_OK ? cpu->synchronize(((queue *)handle)->inner, everything) : status;
}

static mat_status compile(void **out, void *handle, const mat_program *program) {
    queue *q = handle;
    kernel *k = host->alloc(q->device, sizeof *k);
    if (!k) return MAT_ERR_MEMORY;
    k->operand_count = program->operand_count;
    mat_status status = cpu->compile(&k->inner, q->inner, program);
    if (status == MAT_OK)
        *out = k;
    else
        host->free(q->device, k);
    return status;
}

static void release_kernel(void *handle, void *k) {
    queue *q = handle;
    catch_up(q);
    cpu->release_kernel(q->inner, ((kernel *)k)->inner);
    host->free(q->device, k);
}

/* This and the next prepare at once, so that what is queued cannot fail. */
static mat_status launch(void *handle, void *compiled, const mat_launch *l) {
    const kernel *k = compiled;
    mat_launch trial = *l;
    trial.flags |= MAT_WORK_PREPARE;
    mat_status status = cpu->launch(((queue *)handle)->inner, k->inner, &trial);
    if (status != MAT_OK || l->flags & MAT_WORK_PREPARE) return status;
    return push(handle, (work){.kind = LAUNCH, .launch = *l, .kernel = k}, l->operands, k->operand_count);
}

static mat_status routine(void *handle, const mat_routine *r) {
    mat_routine trial = *r;
    trial.flags |= MAT_WORK_PREPARE;
    mat_status status = cpu->routine(((queue *)handle)->inner, &trial);
    if (status != MAT_OK || r->flags & MAT_WORK_PREPARE) return status;
    return push(handle, (work){.kind = ROUTINE, .routine = *r}, NULL, 0);
}

static mat_status capture_begin(void **capture, void *handle) {
    queue *q = handle;
    return make_queue(capture, q->device, q->inner, q);
}

static mat_status capture_node(void *capture, const int32_t *after, int32_t count) {
    work node = {.kind = NODE, .edge_count = 0};
    int32_t index = 0;
    for (work *w = ((queue *)capture)->first; w; w = w->next) {
        for (int32_t i = 0; i < count && w->kind == NODE; i++)
            if (after[i] == index) node.after[node.edge_count++] = w;
        index += w->kind == NODE;
    }
    if (node.edge_count != count) return host->set_error(MAT_ERR_BACKEND, "a node waits for one that is not there");
    return push(capture, node, NULL, 0);
}

static mat_status capture_end(void *capture) {
    (void)capture;
    return MAT_OK;
}

static mat_status capture_launch(void *q, void *capture, const char *name) {
    (void)name;
    return push(q, (work){.kind = GRAPH, .graph = capture}, NULL, 0);
}

const mat_backend *mat_backend_entry(const mat_host *offered) {
    static mat_backend table = {
        .size = sizeof table,
        .abi_major = MAT_ABI_MAJOR,
        .abi_minor = MAT_ABI_MINOR,
        .name = "lagging",
        .open = open_queue,
        .close = close_queue,
        .alloc = alloc_memory,
        .free = free_memory,
        .write = write_region,
        .read = read_region,
        .synchronize = synchronize,
        .compile = compile,
        .release_kernel = release_kernel,
        .launch = launch,
        .routine = routine,
        .alloc_pinned = alloc_memory,
        .free_pinned = free_memory,
        .capture_begin = capture_begin,
        .capture_node = capture_node,
        .capture_end = capture_end,
        .capture_launch = capture_launch,
    };
    host = offered;
    cpu = cpu_table(host);
    if (!cpu) return NULL;
    table.device_count = cpu->device_count;
    return &table;
}
