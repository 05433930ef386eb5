/* Native graphs, by capturing one stream whose dependencies are replaced before each node. Work that cannot be
 * captured splits the graph into pieces, and runs between them. */
#include "cuda/queue.h"

#include <pthread.h>
#include <string.h>

enum { RECENT_NODES = 64 };

/* Branches get scratch of their own up to this much in all. Beyond it, those that want a large block take turns. */
enum { SCRATCH_FOR_BRANCHES = 16 << 20, LARGE_BLOCK = 1 << 20 };

typedef struct {
    CUgraphNode *tails; /* The native nodes that it ends in. */
    size_t tail_count;
    size_t after_all;      /* It waits for every node below this number, */
    uint64_t after_recent; /* and for each of those just before it that has a bit here, the nearest lowest. */
} captured_node;

typedef struct scratch_block {
    struct scratch_block *next;
    void *memory;
    size_t bytes;
    size_t users; /* How many nodes there were when it was last handed out. */
} scratch_block;

enum { MOST_LEFT_OUT_OPERANDS = 5 };

/* A native graph, and the work that follows it unless it is the last. */
typedef struct graph_piece {
    struct graph_piece *next;
    CUgraphExec graph;
    mat_work work;
    mat_operand operands[MOST_LEFT_OUT_OPERANDS];
    mat_batch_axis members;
    int64_t steps[MOST_LEFT_OUT_OPERANDS];
} graph_piece;

struct capture {
    captured_node *nodes;
    size_t node_count, node_capacity;
    size_t piece_start;                 /* The first node of the open piece. */
    scratch_block *scratch, *workspace; /* Two lists, the latest first. */
    bool open;
    graph_piece *pieces, *last_piece;
};

/* Waiting for a whole context spoils any capture in it, so that and libmat's own captures shut each other out. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int open_captures;

static void set_open(capture *c, bool open) {
    pthread_mutex_lock(&lock);
    open_captures += open - c->open;
    c->open = open;
    pthread_mutex_unlock(&lock);
}

mat_status synchronize_context(void) {
    pthread_mutex_lock(&lock);
    mat_status status = open_captures ? MAT_ERR_STATE : cuda_status(cu.cuCtxSynchronize(), "cuCtxSynchronize");
    pthread_mutex_unlock(&lock);
    return status;
}

static mat_status set_dependencies(const cuda_queue *q, const captured_node *on, unsigned mode) {
    return CU(cuStreamUpdateCaptureDependencies, q->stream, on->tails, on->tail_count, mode);
}

static mat_status add_block(scratch_block **list, cuda_queue *q, size_t bytes) {
    void *memory;
    scratch_block *block = host->alloc(q->gpu.device, sizeof *block);
    mat_status status = block ? cuda_alloc(&memory, q, bytes) : MAT_ERR_MEMORY;
    if (status != MAT_OK) {
        host->free(q->gpu.device, block);
        return status;
    }
    *block = (scratch_block){*list, memory, bytes, q->capture->node_count};
    *list = block;
    return MAT_OK;
}

static void release_blocks(cuda_queue *q, scratch_block *list) {
    for (scratch_block *block = list, *next; block; block = next) {
        next = block->next;
        cuda_free(owner_of(q), block->memory, block->bytes);
        host->free(q->gpu.device, block);
    }
}

static bool newest_waits_for(const capture *c, size_t earlier) {
    const captured_node *newest = &c->nodes[c->node_count - 1];
    size_t back = c->node_count - 2 - earlier;
    return earlier < newest->after_all || (back < RECENT_NODES && newest->after_recent >> back & 1);
}

static void note_predecessor(capture *c, size_t earlier) {
    captured_node *newest = &c->nodes[c->node_count - 1];
    size_t back = c->node_count - 2 - earlier;
    if (back < RECENT_NODES) newest->after_recent |= (c->nodes[earlier].after_recent << 1 | 1) << back;
    newest->after_all = (size_t)larger((int64_t)newest->after_all, (int64_t)c->nodes[earlier].after_all);
    while (newest->after_all < c->node_count - 1 && newest_waits_for(c, newest->after_all)) newest->after_all++;
}

/* The link to a block of `bytes` or more that the newest node may take, or to the end of the list. That is one whose
 * user it waits for anyway, or else the one that has been idle longest, if it is to wait for that. */
static scratch_block **find_block(capture *c, size_t bytes) {
    scratch_block **link = &c->scratch, **oldest = NULL;
    size_t total = bytes;
    for (; *link; link = &(*link)->next) {
        total += (*link)->bytes;
        if ((*link)->bytes < bytes) continue;
        if (newest_waits_for(c, (*link)->users - 1)) return link;
        oldest = link;
    }
    return oldest && bytes >= LARGE_BLOCK && total > SCRATCH_FOR_BRANCHES ? oldest : link;
}

static mat_status wait_for_node(const cuda_queue *q, size_t earlier) {
    note_predecessor(q->capture, earlier);
    return set_dependencies(q, &q->capture->nodes[earlier], CU_STREAM_ADD_CAPTURE_DEPENDENCIES);
}

/* A node's launches follow one another, so they share a block. */
mat_status capture_scratch(void **memory, cuda_queue *q, size_t bytes) {
    capture *c = q->capture;
    if (!c->scratch || c->scratch->users != c->node_count || c->scratch->bytes < bytes) {
        scratch_block **link = find_block(c, bytes), *idle = *link;
        if (idle) {
            IN_CONTEXT(q);
            if (!newest_waits_for(c, idle->users - 1)) TRY(wait_for_node(q, idle->users - 1));
            *link = idle->next;
            *idle = (scratch_block){c->scratch, idle->memory, idle->bytes, c->node_count};
            c->scratch = idle;
        } else {
            TRY(add_block(&c->scratch, q, bytes));
        }
    }
    *memory = c->scratch->memory;
    return MAT_OK;
}

static mat_status open_piece(cuda_queue *q) {
    set_open(q->capture, true);
    /* Relaxed, so that it forbids no thread to allocate. */
    mat_status status = CU(cuStreamBeginCapture, q->stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    set_open(q->capture, status == MAT_OK);
    return status;
}

mat_status capture_begin(void **out, void *queue) {
    const cuda_queue *owner = queue;
    cuda_queue *q = alloc_zeroed(owner->gpu.device, sizeof *q + sizeof(capture));
    if (!q) return MAT_ERR_MEMORY;
    *q = (cuda_queue){.gpu = owner->gpu, .context = owner->context, .capture = (capture *)(q + 1)};
    IN_CONTEXT(q);
    mat_status status = CU(cuStreamCreate, &q->stream, CU_STREAM_NON_BLOCKING);
    if (status == MAT_OK) status = open_piece(q);
    if (status == MAT_OK)
        *out = q;
    else
        capture_release(q);
    return status;
}

static mat_status note_tails(const cuda_queue *q, captured_node *n) {
    CUstreamCaptureStatus state;
    const CUgraphNode *tails = NULL;
    size_t count = 0;
    TRY(CU(cuStreamGetCaptureInfo_v2, q->stream, &state, NULL, NULL, &tails, &count));
    n->tails = host->alloc(q->gpu.device, count * sizeof(CUgraphNode));
    if (!n->tails) return MAT_ERR_MEMORY;
    if (count) memcpy(n->tails, tails, count * sizeof(CUgraphNode));
    n->tail_count = count;
    return MAT_OK;
}

static mat_status add_node(cuda_queue *q) {
    capture *c = q->capture;
    if (c->node_count == c->node_capacity) {
        captured_node *nodes = host->alloc(q->gpu.device, (2 * c->node_count + 16) * sizeof *nodes);
        if (!nodes) return MAT_ERR_MEMORY;
        if (c->nodes) memcpy(nodes, c->nodes, c->node_count * sizeof *nodes);
        host->free(q->gpu.device, c->nodes);
        c->nodes = nodes;
        c->node_capacity = 2 * c->node_count + 16;
    }
    c->nodes[c->node_count++] = (captured_node){0};
    return MAT_OK;
}

mat_status capture_node(void *queue, const int32_t *after, int32_t count) {
    cuda_queue *q = queue;
    capture *c = q->capture;
    IN_CONTEXT(q);
    if (c->node_count) TRY(note_tails(q, &c->nodes[c->node_count - 1]));
    TRY(add_node(q));
    TRY(set_dependencies(q, &(captured_node){0}, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    for (int32_t i = 0; i < count; i++) TRY(wait_for_node(q, (size_t)after[i]));
    return MAT_OK;
}

mat_status capture_workspace(void **memory, cuda_queue *q, size_t bytes) {
    capture *c = q->capture;
    if (c->workspace) TRY(set_dependencies(q, &c->nodes[c->workspace->users - 1], CU_STREAM_ADD_CAPTURE_DEPENDENCIES));
    if (!c->workspace || c->workspace->bytes < bytes) TRY(add_block(&c->workspace, q, bytes));
    c->workspace->users = c->node_count;
    *memory = c->workspace->memory;
    return MAT_OK;
}

mat_status capture_end(void *queue) {
    cuda_queue *q = queue;
    capture *c = q->capture;
    IN_CONTEXT(q);
    graph_piece *piece = alloc_zeroed(q->gpu.device, sizeof *piece);
    if (!piece) return MAT_ERR_MEMORY;
    *(c->pieces ? &c->last_piece->next : &c->pieces) = piece;
    c->last_piece = piece;
    /* A capture must end joined. That adds no node, and later pieces need not wait for these. */
    for (; c->piece_start + 1 < c->node_count; c->nodes[c->piece_start++].tail_count = 0)
        TRY(set_dependencies(q, &c->nodes[c->piece_start], CU_STREAM_ADD_CAPTURE_DEPENDENCIES));
    CUgraph graph = NULL;
    mat_status status = CU(cuStreamEndCapture, q->stream, &graph);
    set_open(c, false);
    TRY(status);
    status = CU(cuGraphInstantiateWithFlags, &piece->graph, graph, 0);
    cu.cuGraphDestroy(graph);
    return status == MAT_OK ? CU(cuGraphUpload, piece->graph, owner_of(q)->stream) : status;
}

mat_status capture_leave_out(cuda_queue *q, const mat_work *work) {
    IN_CONTEXT(q);
    TRY(capture_end(q));
    graph_piece *piece = q->capture->last_piece;
    piece->work = *work;
    piece->work.operands = piece->operands;
    piece->work.batch = &piece->members;
    piece->members = (mat_batch_axis){work->batch_rank ? work->batch->length : 1, piece->steps};
    for (int32_t i = 0; i < work->input_count + work->output_count; i++) {
        piece->operands[i] = work->operands[i];
        piece->steps[i] = work->batch_rank ? work->batch->steps[i] : 0;
    }
    return open_piece(q);
}

mat_status capture_launch(void *queue, void *captured, const char *name) {
    cuda_queue *q = queue;
    IN_CONTEXT(q);
    NAMED(name);
    for (const graph_piece *piece = ((cuda_queue *)captured)->capture->pieces; piece; piece = piece->next) {
        TRY(CU(cuGraphLaunch, piece->graph, q->stream));
        if (piece->work.kind) TRY(cuda_work(q, &piece->work));
    }
    return MAT_OK;
}

void capture_release(cuda_queue *q) {
    capture *c = q->capture;
    mat_device *device = q->gpu.device;
    IN_CONTEXT_RELAXED(q);
    CUgraph unfinished = NULL;
    if (c->open) cu.cuStreamEndCapture(q->stream, &unfinished);
    set_open(c, false);
    if (unfinished) cu.cuGraphDestroy(unfinished);
    for (graph_piece *piece = c->pieces, *next; piece; piece = next) {
        next = piece->next;
        if (piece->graph) cu.cuGraphExecDestroy(piece->graph);
        host->free(device, piece);
    }
    if (q->stream) cu.cuStreamDestroy(q->stream);
    release_blocks(q, c->scratch);
    release_blocks(q, c->workspace);
    for (size_t i = 0; i < c->node_count; i++) host->free(device, c->nodes[i].tails);
    host->free(device, c->nodes);
    host->free(device, q);
}
