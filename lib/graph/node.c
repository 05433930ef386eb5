#include "graph/graph.h"

node *node_create(mat_device *device, const task *t) {
    int32_t given = task_operand_count(t),
            room = t->plan ? t->input_count + t->output_count + t->plan->scratch_count : given;
    node *n = heap_zeroed(device, sizeof *n + (size_t)room * (sizeof(mat_matrix) + sizeof(mat_matrix *)));
    if (!n) return NULL;
    const mat_matrix **operands = (const mat_matrix **)(n->views + room);
    for (int32_t i = 0; i < room; i++) {
        operands[i] = &n->views[i];
        if (i < given) n->views[i] = *t->operands[i];
        if (t->plan && i < t->input_count && !(t->plan->reads >> i & 1)) n->views[i].buffer = NULL;
    }
    n->task = *t;
    n->task.operands = operands;
    n->task.blocking = false;
    if (t->plan) t->plan->refs++;
    if (t->routine) {
        n->routine = *t->routine;
        n->task.routine = &n->routine;
    }
    n->runner = (runner){.device = device, .queue = device->queue};
    n->fused = 1;
    return n;
}

void node_destroy(mat_device *device, node *n) {
    if (!n) return;
    plan_release(device, n->task.plan);
    buffer_release(n->runner.staging);
    heap_free(device, n);
}

bool nodes_conflict(const node *a, const node *b) {
    if (node_calls_back(a) || node_calls_back(b)) return true;
    for (int32_t i = 0; i < task_operand_count(&a->task); i++)
        for (int32_t j = 0; j < task_operand_count(&b->task); j++)
            if ((node_writes(a, i) || node_writes(b, j)) && matrices_overlap(&a->views[i], &b->views[j])) return true;
    return false;
}

int64_t node_launches(const node *n) {
    if (!n->task.plan) return n->task.kind == TASK_ROUTINE;
    int64_t count = 0;
    for (int32_t i = 0; i < n->task.plan->step_count; i++)
        count += !(n->task.plan->steps[i].domain & n->task.domain.pattern.empty);
    return count;
}

deferred *graph_temporary(const mat_graph *g, const buffer *b) {
    if (!b || !b->temporary || b->device != g->device) return NULL;
    deferred *d = &g->deferred[b->temporary - 1];
    return d->kept ? NULL : d;
}

void graph_note_uses(mat_graph *g, int32_t index) {
    const node *n = g->nodes[index];
    for (int32_t i = 0; n && i < task_operand_count(&n->task); i++) {
        deferred *d = graph_temporary(g, n->views[i].buffer);
        if (d && d->last_use < index) d->last_use = index;
    }
}
