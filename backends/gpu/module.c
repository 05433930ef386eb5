#include "gpu/module.h"

void module_enlist(gpu_module *m, gpu_queue *q) {
    m->next = q->owner->waiting;
    q->owner->waiting = m;
}

static void delist(const gpu_module *m, gpu_queue *q) {
    gpu_module **link = &q->owner->waiting;
    while (*link && *link != m) link = &(*link)->next;
    if (*link) *link = m->next;
}

static mat_status load(gpu_module *m, gpu_queue *q) {
    m->compiled = false;
    TRY(q->driver->compile(&m->loaded, &m->compiled, q->owner, m->source.chars));
    text_free(&m->source);
    return MAT_OK;
}

/* One that fails here is tried again when it is wanted, by a thread that can report why. */
static void load_waiting(int64_t index, void *queue) {
    gpu_queue *q = queue;
    gpu_module *m = q->waiting;
    while (index--) m = m->next;
    (void)load(m, q);
}

/* The wanted one goes first and alone. Then no thread starts while the disk cache has everything, and NVRTC's first
 * run, which takes signal handlers, is on the caller's thread. */
mat_status module_load(gpu_module *m, gpu_queue *q) {
    delist(m, q);
    TRY(load(m, q));
    if (!m->compiled) return MAT_OK;
    host->compiled(q->device);

    gpu_queue *owner = q->owner;
    int64_t count = 0;
    for (const gpu_module *other = owner->waiting; other; other = other->next) count++;
    if (count) host->parallel(q->device, count, load_waiting, owner);
    for (; owner->waiting; owner->waiting = owner->waiting->next)
        if (owner->waiting->compiled) host->compiled(q->device);
    return MAT_OK;
}

void module_release(gpu_module *m, gpu_queue *q) {
    delist(m, q);
    text_free(&m->source);
    if (m->loaded) q->driver->unload(q, m->loaded);
}
