/* Orders the nodes by what they read and write, and lets temporaries with disjoint lifetimes share memory. */
#include "graph/graph.h"

/* Sharing memory orders its users. Below this size, running side by side is worth more than the memory. */
enum { SMALL_TEMPORARY = 1 << 20 };

typedef struct {
    int64_t size;
    int32_t free_after;           /* The last node that uses its present temporary. */
    int32_t block;                /* Of its latest user. */
    uint64_t users, former_users; /* A bit for each node there that uses its present temporary, and the one before. */
    buffer *memory;
} slot;

typedef struct {
    mat_graph *graph;
    slot *slots;
    int32_t slot_count;
    int32_t *slot_of;                /* For each deferred buffer. */
    uint64_t ancestors[BLOCK_NODES]; /* Of each node of the present block. */
} scheduler;

static mat_status add_scratch(mat_graph *g, int32_t index) {
    node *n = g->nodes[index];
    task *t = &n->task;
    for (; t->plan && t->scratch_count < t->plan->scratch_count; t->scratch_count++) {
        plan_result scratch = t->plan->results[t->output_count + t->scratch_count];
        int64_t rows = domain_rows(&t->domain, scratch.varies), cols = domain_cols(&t->domain, scratch.varies);
        buffer *b;
        TRY(graph_defer(&b, g, rows * cols * dtype_size(scratch.dtype)));
        n->views[task_operand_count(t)] = dense_matrix(b, scratch.dtype, rows, cols);
    }
    graph_note_uses(g, index);
    return MAT_OK;
}

/* Makes node `index` wait for the nodes of its block in `wanted`, leaving out those that it waits for already. */
static void wait_for(scheduler *s, int32_t index, uint64_t wanted) {
    node *n = s->graph->nodes[index];
    uint64_t *ancestors = &s->ancestors[index - n->block];
    for (int32_t i = index - n->block - 1; i >= 0; i--) {
        uint64_t bit = (uint64_t)1 << i;
        if (!(wanted & bit) || *ancestors & bit) continue;
        n->after |= bit;
        *ancestors |= bit | s->ancestors[i];
    }
}

static bool fits_better(int64_t candidate, int64_t best, int64_t size) {
    return best < size ? candidate > best : candidate >= size && candidate < best;
}

static int32_t choose_slot(scheduler *s, int32_t index, int64_t size) {
    const node *n = s->graph->nodes[index];
    bool concurrent = s->graph->device->backend.capture_begin && size < SMALL_TEMPORARY;
    int32_t best = NONE;
    for (int32_t i = 0; i < s->slot_count; i++) {
        const slot *candidate = &s->slots[i];
        bool unordered = candidate->block == n->block && candidate->users & ~s->ancestors[index - n->block];
        if (candidate->free_after >= index || (concurrent && unordered)) continue;
        if (best == NONE || fits_better(candidate->size, s->slots[best].size, size)) best = i;
    }
    if (best == NONE) return s->slot_count++;
    s->slots[best].former_users = s->slots[best].users;
    s->slots[best].users = 0;
    return best;
}

static void place_temporaries(scheduler *s, int32_t index) {
    const node *n = s->graph->nodes[index];
    for (int32_t i = 0; i < task_operand_count(&n->task); i++) {
        const deferred *d = graph_temporary(s->graph, n->views[i].buffer);
        if (!d) continue;
        int32_t *chosen = &s->slot_of[d - s->graph->deferred];
        if (*chosen == NONE) *chosen = choose_slot(s, index, d->buffer->size);
        slot *place = &s->slots[*chosen];
        place->size = larger(place->size, d->buffer->size);
        place->free_after = d->last_use;
        if (place->block != n->block) place->users = place->former_users = 0;
        place->block = n->block;
        place->users |= (uint64_t)1 << (index - n->block);
        wait_for(s, index, place->former_users); /* Every user does: two that write separate parts are unordered. */
    }
}

static mat_status schedule(scheduler *s) {
    mat_graph *g = s->graph;
    for (int32_t i = 0; i < g->deferred_count; i++) s->slot_of[i] = NONE;
    for (int32_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        n->block = i - i % BLOCK_NODES;
        uint64_t conflicts = 0;
        for (int32_t j = n->block; j < i; j++) conflicts |= (uint64_t)nodes_conflict(g->nodes[j], n) << (j - n->block);
        s->ancestors[i - n->block] = 0;
        wait_for(s, i, conflicts);
        place_temporaries(s, i);
        g->info.launches += node_launches(n);
    }
    g->info.nodes = g->node_count;
    for (slot *place = s->slots; place < s->slots + s->slot_count; place++) {
        TRY(buffer_allocate(&place->memory, g->device, place->size));
        g->info.bytes += place->size;
    }
    for (int32_t i = 0; i < g->deferred_count; i++)
        if (s->slot_of[i] != NONE) buffer_back(g->deferred[i].buffer, s->slots[s->slot_of[i]].memory);
    return MAT_OK;
}

mat_status graph_schedule(mat_graph *g) {
    for (int32_t i = 0; i < g->node_count; i++) TRY(add_scratch(g, i));
    size_t count = (size_t)g->deferred_count;
    scheduler s = {.graph = g, .slots = heap_zeroed(g->device, count * (sizeof(slot) + sizeof(int32_t)))};
    if (!s.slots) return MAT_ERR_MEMORY;
    s.slot_of = (int32_t *)(s.slots + count);
    mat_status status = schedule(&s);
    for (int32_t i = 0; i < s.slot_count; i++) buffer_release(s.slots[i].memory);
    heap_free(g->device, s.slots);
    return status;
}

int32_t graph_predecessors(int32_t *out, const mat_graph *g, int32_t index, int32_t first) {
    const node *n = g->nodes[index];
    int32_t count = 0;
    for (int32_t i = (int32_t)larger(n->block, first); i < index; i++)
        if (n->after >> (i - n->block) & 1) out[count++] = i;
    if (count) return count;
    uint64_t awaited = 0;
    for (int32_t i = n->block - 1; i >= larger(n->block - BLOCK_NODES, first); i--) {
        if (!(awaited >> i % BLOCK_NODES & 1)) out[count++] = i;
        awaited |= g->nodes[i]->after;
    }
    return count;
}
