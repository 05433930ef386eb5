/* A graph, from its first node to its launches. Except to launch or release it, the device's lock is held. */
#ifndef MAT_GRAPH_GRAPH_H
#define MAT_GRAPH_GRAPH_H

#include "core/error.h"
#include "run/task.h"

#include <mat/graph.h>

/* Order is worked out within blocks of this many nodes, and a block waits for all of the one before. */
enum { BLOCK_NODES = 64 };

/* A task with copies of all that it points to. An input that is not read has no buffer. */
typedef struct {
    task task;
    runner runner;
    int32_t block;  /* The index of its block's first node. */
    uint64_t after; /* A bit for each node of the block that it waits for. */
    int32_t fused;  /* How many recorded nodes it stands for. */
    mat_routine routine;
    mat_matrix views[];
} node;

/* A buffer that was made during the recording. */
typedef struct {
    buffer *buffer;
    bool kept;        /* Someone outside can see it, so it is no temporary. */
    int32_t last_use; /* No later node uses it. */
} deferred;

/* Nodes [first, end), as one native graph if `capture` is set. */
typedef struct {
    int32_t first, end;
    void *capture;
} segment;

struct mat_graph {
    atomic_int refs;
    mat_device *device;
    node **nodes; /* With NULL for those that optimising has removed, until they are closed up. */
    int32_t node_count, node_capacity;
    deferred *deferred;
    int32_t deferred_count, deferred_capacity;
    buffer **held; /* References to the other buffers that nodes use. */
    int32_t held_count, held_capacity;
    mat_fn **fns;
    int32_t fn_count, fn_capacity;
    segment *segments;
    int32_t segment_count, segment_capacity;
    pthread_mutex_t launching; /* Keeps launches apart while a callback has let go of the device. */
    mat_graph_info info;
    char *dot;
};

node *node_create(mat_device *device, const task *t);
void node_destroy(mat_device *device, node *n);

static inline bool node_writes(const node *n, int32_t operand) { return operand >= n->task.input_count; }

static inline bool node_reads(const node *n, int32_t operand) {
    return n->views[operand].buffer && (operand < n->task.input_count || n->task.updates);
}

/* Whether it runs the caller's code, which may do anything. */
static inline bool node_calls_back(const node *n) { return n->task.kind == TASK_SPANS || n->task.kind == TASK_HOST; }

/* Whether the two must run in their recorded order. */
bool nodes_conflict(const node *a, const node *b);

int64_t node_launches(const node *n);

/* The record of `b` if it is a temporary, or NULL. */
deferred *graph_temporary(const mat_graph *g, const buffer *b);

/* Notes that node `index` uses its operands. */
void graph_note_uses(mat_graph *g, int32_t index);

mat_status graph_defer(buffer **out, mat_graph *g, int64_t size);
mat_status graph_hold(mat_graph *g, buffer *b);

/* The steps of ending a recording, in order. */
mat_status graph_optimise(mat_graph *g);
mat_status graph_schedule(mat_graph *g);
mat_status graph_prepare(mat_graph *g);

/* Lists the nodes from `first` on that node `index` waits for, at most BLOCK_NODES, and counts them. */
int32_t graph_predecessors(int32_t *out, const mat_graph *g, int32_t index, int32_t first);

/* A program node for `consumer` with `producer`, which may be NULL, computed inside it. `outputs` has a bit for each
 * output of the producer, then of the consumer, that is to be stored. NULL and MAT_OK if they cannot be one task. */
mat_status node_fuse(node **out, mat_device *device, const node *producer, const node *consumer, uint32_t outputs);

/* A gemm node that also does the program `consumer`, or NULL and MAT_OK. */
mat_status node_fold(node **out, mat_device *device, const node *gemm, const node *consumer);

#endif
