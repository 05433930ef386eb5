/* A recording, from its beginning to its end. */
#include "graph/record.h"

#include "graph/graph.h"
#include "run/call.h"

mat_status graph_defer(buffer **out, mat_graph *g, int64_t size) {
    deferred *list = heap_grow(g->device, g->deferred, g->deferred_count, &g->deferred_capacity, sizeof *list);
    if (!list) return MAT_ERR_MEMORY;
    g->deferred = list;
    TRY(buffer_describe(out, g->device, NULL, size));
    list[g->deferred_count++] = (deferred){.buffer = *out, .last_use = NONE};
    (*out)->state = BUFFER_DEFERRED;
    (*out)->temporary = g->deferred_count;
    return MAT_OK;
}

mat_status recording_defer(buffer **out, mat_device *device, int64_t size) {
    TRY(graph_defer(out, device->recording, size));
    buffer_retain(*out);
    return MAT_OK;
}

mat_status recording_realise(buffer *b) {
    if (!(b->state & BUFFER_DEFERRED)) return MAT_OK;
    call c = {.name = "graph", .device = b->device, .eager = true, .uncounted = true};
    mat_matrix *zeros = call_temp(&c, MAT_U8, 1, b->size);
    call_fill(&c, zeros, AT(weak_integer(0)));
    if (call_ok(&c)) {
        buffer_back(b, zeros->buffer);
        if (b->device->recording) b->device->recording->deferred[b->temporary - 1].kept = true;
    }
    call_drop_temps(&c, 0);
    return c.status;
}

mat_status graph_hold(mat_graph *g, buffer *b) {
    buffer **list = heap_grow(g->device, g->held, g->held_count, &g->held_capacity, sizeof(buffer *));
    if (!list) return MAT_ERR_MEMORY;
    g->held = list;
    list[g->held_count++] = buffer_retain(b);
    return MAT_OK;
}

/* The graph holds functions and buffers, not its nodes, so that optimising never runs a destructor. */
static mat_status hold_all(mat_graph *g, const task *t) {
    for (int32_t i = 0; i < task_operand_count(t); i++) {
        buffer *b = t->operands[i]->buffer;
        if (b && !(b->device == g->device && b->temporary)) TRY(graph_hold(g, b));
    }
    if (!t->fn) return MAT_OK;
    mat_fn **list = heap_grow(g->device, g->fns, g->fn_count, &g->fn_capacity, sizeof(mat_fn *));
    if (!list) return MAT_ERR_MEMORY;
    g->fns = list;
    list[g->fn_count++] = fn_retain(t->fn);
    return MAT_OK;
}

mat_status recording_add(mat_device *device, const task *t, bool uncounted) {
    mat_graph *g = device->recording;
    node **list = heap_grow(device, g->nodes, g->node_count, &g->node_capacity, sizeof(node *));
    if (!list) return MAT_ERR_MEMORY;
    g->nodes = list;
    TRY(hold_all(g, t));
    node *n = node_create(device, t);
    if (!n) return MAT_ERR_MEMORY;
    n->runner.uncounted = uncounted;
    list[g->node_count++] = n;
    return MAT_OK;
}

void recording_drop_last(mat_device *device) {
    mat_graph *g = device->recording;
    node_destroy(device, g->nodes[--g->node_count]);
}

mat_status mat_graph_begin(mat_device *device) {
    REQUIRE(device);
    device_lock(device);
    mat_status status =
        device->recording ? fail(MAT_ERR_STATE, "%s is recording already", device->name) : device_check_usable(device);
    mat_graph *g = status == MAT_OK ? heap_alloc(device, sizeof *g) : NULL;
    if (g) {
        *g = (mat_graph){
            .refs = 1, .device = mat_device_retain(device), .launching = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};
        device->recording = g;
    } else if (status == MAT_OK) {
        status = MAT_ERR_MEMORY;
    }
    device_unlock(device);
    return device_blame(device, status, CALLER);
}

/* Decides which buffers outlive the launches: those named, or else those that still have a handle. */
static mat_status choose_kept(mat_graph *g, const mat_matrix *const *outputs, int32_t count, bool named) {
    for (deferred *d = g->deferred; d && d < g->deferred + g->deferred_count; d++)
        d->kept |= !named && d->buffer->refs > 1;
    if (count < 0 || (count && !outputs))
        return fail(MAT_ERR_ARGUMENT, "the list of outputs is NULL or its count negative");
    for (int32_t i = 0; i < count; i++) {
        if (!outputs[i]) return fail(MAT_ERR_ARGUMENT, "output %d is NULL", i + 1);
        deferred *d = graph_temporary(g, outputs[i]->buffer);
        if (d) d->kept = true;
    }
    return MAT_OK;
}

static mat_status finish(mat_graph *g) {
    g->info.recorded_nodes = g->node_count;
    for (int32_t i = 0; i < g->node_count; i++) g->info.recorded_launches += node_launches(g->nodes[i]);
    for (deferred *d = g->deferred; d && d < g->deferred + g->deferred_count; d++) {
        if (d->kept)
            TRY(recording_realise(d->buffer));
        else
            g->info.recorded_bytes += d->buffer->size;
    }
    TRY(graph_optimise(g));
    TRY(graph_schedule(g));
    return graph_prepare(g);
}

/* Cuts the handles that are left off from the recording. Without a graph they get zeros, if there is memory. */
static void close_deferred(mat_graph *g, bool finished) {
    for (deferred *d = g->deferred; d && d < g->deferred + g->deferred_count; d++) {
        buffer *b = d->buffer;
        bool shares_memory = !d->kept && !(b->state & BUFFER_DEFERRED);
        bool usable = finished ? d->kept : !shares_memory && b->refs > 1 && recording_realise(b) == MAT_OK;
        if (!usable) b->state = BUFFER_DISCARDED;
        b->temporary = 0;
    }
}

static mat_status end(const char *name, mat_graph **out, mat_device *device, const mat_matrix *const *outputs,
                      int32_t count, bool named, bool abandon) {
    if (!device) return fail(MAT_ERR_ARGUMENT, "%s: device is NULL", name);
    device_lock(device);
    mat_graph *g = device->recording;
    device->recording = NULL;
    mat_status status = g ? device_check_usable(device) : fail(MAT_ERR_STATE, "%s is not recording", device->name);
    if (status == MAT_OK && !abandon)
        status = out ? choose_kept(g, outputs, count, named) : fail(MAT_ERR_ARGUMENT, "out is NULL");
    if (status == MAT_OK && !abandon) status = finish(g);
    bool finished = status == MAT_OK && !abandon;
    device_blame(device, status, name);
    if (g && !device->forked) close_deferred(g, finished);
    device_unlock(device);
    if (finished)
        *out = g;
    else
        mat_graph_release(g);
    return status;
}

mat_status mat_graph_end(mat_graph **out, mat_device *device) {
    return end(CALLER, out, device, NULL, 0, false, false);
}

mat_status mat_graph_end_outputs(mat_graph **out, mat_device *device, const mat_matrix *const *outputs, int32_t count) {
    return end(CALLER, out, device, outputs, count, true, false);
}

mat_status mat_graph_abandon(mat_device *device) { return end(CALLER, NULL, device, NULL, 0, false, true); }

mat_graph *mat_graph_retain(mat_graph *graph) {
    if (graph) ref_take(&graph->refs);
    return graph;
}

void mat_graph_release(mat_graph *graph) {
    if (!graph || !ref_drop(&graph->refs)) return;
    mat_device *device = graph->device;
    device_lock(device);
    for (int32_t i = 0; i < graph->segment_count; i++)
        if (graph->segments[i].capture && !device->forked) device->backend.close(graph->segments[i].capture);
    for (int32_t i = 0; i < graph->node_count; i++) node_destroy(device, graph->nodes[i]);
    device_unlock(device);
    for (int32_t i = 0; i < graph->deferred_count; i++) buffer_release(graph->deferred[i].buffer);
    for (int32_t i = 0; i < graph->held_count; i++) buffer_release(graph->held[i]);
    for (int32_t i = 0; i < graph->fn_count; i++) mat_fn_release(graph->fns[i]);
    void *blocks[] = {graph->nodes, graph->deferred, graph->held, graph->fns, graph->segments, graph->dot, graph};
    for (int i = 0; i < COUNT_OF(blocks); i++) heap_free(device, blocks[i]);
    mat_device_release(device);
}

mat_status mat_graph_get_info(mat_graph_info *info, const mat_graph *graph) {
    REQUIRE(info);
    REQUIRE(graph);
    if (info->size < sizeof info->size) return fail(MAT_ERR_ARGUMENT, "%s: set info->size first", CALLER);
    fill_sized(info, &graph->info, sizeof graph->info);
    return MAT_OK;
}
