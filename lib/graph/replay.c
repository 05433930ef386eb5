/* Preparing a graph's nodes, capturing runs of them as native graphs, and launching. */
#include "graph/graph.h"
#include "run/profile.h"
#include "tape/tape.h"

static mat_status run_node(node *n) {
    mat_status status = task_run(&n->runner, &n->task);
    return status == MAT_OK ? MAT_OK : fail_within(status, n->task.name);
}

static mat_status capture(mat_graph *g, segment *s) {
    const mat_backend *backend = &g->device->backend;
    TRY(backend->capture_begin(&s->capture, g->device->queue));
    for (int32_t i = s->first; i < s->end; i++) {
        int32_t after[BLOCK_NODES], count = graph_predecessors(after, g, i, s->first);
        for (int32_t k = 0; k < count; k++) after[k] -= s->first;
        TRY(backend->capture_node(s->capture, after, count));
        g->nodes[i]->runner.queue = s->capture;
        TRY(run_node(g->nodes[i]));
    }
    return backend->capture_end(s->capture);
}

static mat_status prepare_nodes(mat_graph *g, uint32_t flags) {
    for (int32_t i = 0; i < g->node_count; i++) {
        runner *r = &g->nodes[i]->runner;
        r->prepare = flags;
        TRY(run_node(g->nodes[i]));
        r->prepare = 0;
    }
    return MAT_OK;
}

mat_status graph_prepare(mat_graph *g) {
    const uint32_t first_flags = preparing_ahead(g->device);
    TRY(prepare_nodes(g, first_flags));
    if (first_flags & MAT_WORK_AHEAD) TRY(prepare_nodes(g, MAT_WORK_PREPARE));
    for (int32_t first = 0, end = 0; first < g->node_count; first = end) {
        bool on_host = g->nodes[first]->runner.needed_host;
        while (end < g->node_count && g->nodes[end]->runner.needed_host == on_host) end++;
        segment *list = heap_grow(g->device, g->segments, g->segment_count, &g->segment_capacity, sizeof *list);
        if (!list) return MAT_ERR_MEMORY;
        g->segments = list;
        list[g->segment_count++] = (segment){first, end, NULL};
        if (!on_host && g->device->backend.capture_begin) TRY(capture(g, &list[g->segment_count - 1]));
    }
    return MAT_OK;
}

/* No tape can see into a graph, but its saved values may be among what the graph writes. */
OUTLINED static mat_status warn_tapes(const mat_graph *g) {
    for (int32_t i = 0; i < g->node_count; i++)
        for (int32_t k = 0; k < task_operand_count(&g->nodes[i]->task); k++)
            TRY(tapes_refuse(&g->nodes[i]->views[k], "a graph that uses it"));
    for (int32_t i = 0; i < g->node_count; i++)
        for (int32_t k = g->nodes[i]->task.input_count; k < task_operand_count(&g->nodes[i]->task); k++)
            tapes_note_write(&g->nodes[i]->views[k], "a graph's launch");
    return MAT_OK;
}

/* On the device's own queue, even if the node has been captured. A callback before it may have ended the profile. */
static mat_status run_profiled(mat_graph *g, int32_t index) {
    node *n = g->nodes[index];
    void *queue = n->runner.queue;
    n->runner.queue = g->device->queue;
    mat_status status =
        g->device->profile ? profile_run(&n->runner, &n->task, index, n->fused) : task_run(&n->runner, &n->task);
    n->runner.queue = queue;
    return status == MAT_OK ? MAT_OK : fail_within(status, n->task.name);
}

static mat_status run_segments(mat_graph *g) {
    mat_device *device = g->device;
    TRY(device_check_live(device));
    if (device->recording) return fail(MAT_ERR_STATE, "%s is recording a graph, and only paused", device->name);
    if (tapes_are_open()) TRY(warn_tapes(g));
    if (device->profile) {
        for (int32_t i = 0; i < g->node_count; i++) TRY(run_profiled(g, i));
        return MAT_OK;
    }
    for (const segment *s = g->segments; s && s < g->segments + g->segment_count; s++) {
        if (s->capture) {
            TRY(device->backend.capture_launch(device->queue, s->capture, "graph"));
            device->stats.launches++;
            continue;
        }
        for (int32_t i = s->first; i < s->end; i++) TRY(run_node(g->nodes[i]));
    }
    return MAT_OK;
}

/* Waits for other devices' transfers of the host matrices that the graph uses. */
static mat_status land_transfers(mat_graph *g) {
    for (int32_t i = 0; i < g->held_count; i++) {
        buffer *b = g->held[i];
        if (atomic_load(&b->state) & BUFFER_IN_FLIGHT && !buffer_in_flight_on(b, g->device)) TRY(buffer_land(b));
    }
    return MAT_OK;
}

static void mark_transfers(mat_graph *g) {
    for (int32_t i = 0; i < g->held_count && !device_is_host(g->device); i++)
        if (g->held[i]->device != g->device) buffer_mark_in_flight(g->held[i], g->device);
}

mat_status mat_graph_launch(mat_graph *graph) {
    REQUIRE(graph);
    mat_device *device = graph->device;
    bool calls_back = graph->fn_count;
    if (calls_back && pthread_mutex_lock(&graph->launching))
        return device_blame(device, fail(MAT_ERR_STATE, "a graph's callback cannot launch that graph"), CALLER);
    mat_status status = land_transfers(graph);
    if (status == MAT_OK) {
        device_lock(device);
        status = run_segments(graph);
        device_unlock(device);
        mark_transfers(graph);
    }
    if (calls_back) pthread_mutex_unlock(&graph->launching);
    return device_blame(device, status, CALLER);
}
