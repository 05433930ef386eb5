/* Orders the nodes by what they read and write, and lets temporaries with disjoint lifetimes share memory. */
#include "graph/graph.h"

/* Sharing memory orders its users. Below this size, running side by side is worth more than the memory. */
enum { SMALL_TEMPORARY = 1 << 20 };

/* Idle slots are listed by class of size, eight to each power of two, so that finding one does not visit them all. */
enum { CLASS_BITS = 3, SIZE_CLASSES = 64 << CLASS_BITS };

/* A small temporary may hold a slot for long, while large ones come and go and each need a new one. So this many idle
 * slots of a class are kept for temporaries of at least about half their size. */
enum { SPARED_SLOTS = 2 };

/* Memory that temporaries use in turn. */
typedef struct slot {
    int64_t size;
    bool idle;
    struct slot *next_idle;
    int32_t block;                /* Of its latest user. */
    uint64_t users, former_users; /* A bit for each node there that uses its present temporary, and the one before. */
    buffer *memory;
} slot;

typedef struct {
    mat_graph *graph;
    slot *slots;
    int32_t slot_count;
    slot **slot_of; /* For each deferred buffer. */
    slot *idle[SIZE_CLASSES];
    int class_end;                   /* No slot has been idle in this class or a later one. */
    uint64_t ancestors[BLOCK_NODES]; /* Of each node of the present block. */
} scheduler;

static mat_status add_scratch(mat_graph *g, int32_t index) {
    node *n = g->nodes[index];
    task *t = &n->task;
    for (; t->plan && t->scratch_count < t->plan->scratch_count; t->scratch_count++) {
        plan_result scratch = t->plan->results[t->output_count + t->scratch_count];
        mat_matrix *view = &n->views[task_operand_count(t)];
        buffer *b;
        domain_shape(view, &t->domain, scratch.varies, t->domain.dims);
        TRY(graph_defer(&b, g, matrix_count(view) * dtype_size(scratch.dtype)));
        matrix_set_dense(view, b, scratch.dtype, view);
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

/* The place of the leading bit, and the bits that follow it. */
static int size_class(int64_t size) {
    int shift = 63 - CLASS_BITS - __builtin_clzll((uint64_t)size | 1 << CLASS_BITS);
    return (shift << CLASS_BITS) + (int)(size >> shift);
}

/* Takes an idle slot off `list` for node `index`. With `ordered`, it passes over those with a user that the node does
 * not wait for anyway, which are few: their users are in its own block. */
static slot *take_idle(const scheduler *s, slot **list, int32_t index, bool ordered) {
    int32_t block = s->graph->nodes[index]->block;
    while (*list && ordered && (*list)->block == block && (*list)->users & ~s->ancestors[index - block])
        list = &(*list)->next_idle;
    slot *taken = *list;
    if (taken) *list = taken->next_idle;
    return taken;
}

static slot **past_spared(slot **list) {
    for (int i = 0; i < SPARED_SLOTS && *list; i++) list = &(*list)->next_idle;
    return list;
}

/* An idle slot of the least class that is large enough, else of the greatest, which then grows, else a new slot. */
static slot *choose_slot(scheduler *s, int32_t index, int64_t size) {
    bool ordered = s->graph->device->backend.capture_begin && size < SMALL_TEMPORARY;
    int own = (int)smaller(size_class(size), s->class_end);
    slot *chosen = NULL;
    for (int i = own; !chosen && i < s->class_end; i++)
        chosen = take_idle(s, i - own <= 1 << CLASS_BITS ? &s->idle[i] : past_spared(&s->idle[i]), index, ordered);
    for (int i = own - 1; !chosen && i >= 0; i--) chosen = take_idle(s, &s->idle[i], index, ordered);
    if (!chosen) chosen = &s->slots[s->slot_count++];
    *chosen = (slot){.size = larger(chosen->size, size), .block = chosen->block, .former_users = chosen->users};
    return chosen;
}

static void place_temporaries(scheduler *s, int32_t index) {
    const node *n = s->graph->nodes[index];
    for (int32_t i = 0; i < task_operand_count(&n->task); i++) {
        const deferred *d = graph_temporary(s->graph, n->views[i].buffer);
        if (!d) continue;
        slot **chosen = &s->slot_of[d - s->graph->deferred];
        if (!*chosen) *chosen = choose_slot(s, index, d->buffer->size);
        slot *place = *chosen;
        if (place->block != n->block) place->users = place->former_users = 0;
        place->block = n->block;
        place->users |= (uint64_t)1 << (index - n->block);
        wait_for(s, index, place->former_users); /* Every user does: two that write separate parts are unordered. */
    }
}

/* Lists as idle the slots of the temporaries that node `index` is the last to use. */
static void vacate_slots(scheduler *s, int32_t index) {
    const node *n = s->graph->nodes[index];
    for (int32_t i = 0; i < task_operand_count(&n->task); i++) {
        const deferred *d = graph_temporary(s->graph, n->views[i].buffer);
        slot *place = d && d->last_use == index ? s->slot_of[d - s->graph->deferred] : NULL;
        if (!place || place->idle) continue;
        int own = size_class(place->size);
        place->idle = true;
        place->next_idle = s->idle[own];
        s->idle[own] = place;
        s->class_end = (int)larger(s->class_end, own + 1);
    }
}

static mat_status schedule(scheduler *s) {
    mat_graph *g = s->graph;
    for (int32_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        n->block = i - i % BLOCK_NODES;
        uint64_t conflicts = 0;
        for (int32_t j = n->block; j < i; j++) conflicts |= (uint64_t)nodes_conflict(g->nodes[j], n) << (j - n->block);
        s->ancestors[i - n->block] = 0;
        wait_for(s, i, conflicts);
        place_temporaries(s, i);
        vacate_slots(s, i);
        g->info.launches += node_launches(n);
    }
    g->info.nodes = g->node_count;
    for (slot *place = s->slots; place < s->slots + s->slot_count; place++) {
        TRY(buffer_allocate(&place->memory, g->device, place->size));
        g->info.bytes += place->size;
    }
    for (int32_t i = 0; i < g->deferred_count; i++)
        if (s->slot_of[i]) buffer_back(g->deferred[i].buffer, s->slot_of[i]->memory);
    return MAT_OK;
}

mat_status graph_schedule(mat_graph *g) {
    for (int32_t i = 0; i < g->node_count; i++) TRY(add_scratch(g, i));
    size_t count = (size_t)g->deferred_count;
    scheduler s = {.graph = g, .slots = heap_zeroed(g->device, count * (sizeof(slot) + sizeof(slot *)))};
    if (!s.slots) return MAT_ERR_MEMORY;
    s.slot_of = (slot **)(s.slots + count);
    mat_status status = schedule(&s);
    for (int32_t i = 0; i < s.slot_count; i++) buffer_release(s.slots[i].memory);
    heap_free(g->device, s.slots);
    return status;
}

/* A node that waits for none of its own block waits for those of the block before that nothing there waits for. */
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
