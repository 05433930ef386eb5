/* Taking a profile: a mark before and after each task. */
#include "run/profile.h"

#include "run/describe.h"

#include <stdio.h>
#include <time.h>

/* Reading marks waits for the device, so it is put off until this many tasks hold some. */
enum { MOST_UNREAD = 4096 };

static mat_status take_instant(instant *out, mat_device *device) {
    *out = (instant){0};
    mat_status status = device->backend.mark ? device->backend.mark(&out->mark, device->queue) : MAT_ERR_UNSUPPORTED;
    if (status != MAT_OK) out->mark = NULL;
    if (status != MAT_ERR_UNSUPPORTED) return status;
    device_drain(device, false);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    out->host_time = now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
    return MAT_OK;
}

static void drop_instant(instant *i, const mat_device *device) {
    if (i->mark && !device->forked) device->backend.release_mark(device->queue, i->mark);
    i->mark = NULL;
}

/* Makes `next` the latest instant, and gives its time. */
static int64_t step_to(mat_profile *p, const mat_device *device, instant *next) {
    int64_t step = next->host_time - p->latest.host_time;
    if (next->mark && p->status == MAT_OK)
        p->status = device->backend.time_between(&step, device->queue, p->latest.mark, next->mark);
    drop_instant(&p->latest, device);
    p->latest = *next;
    return p->latest_time += step;
}

static void read_marks(mat_profile *p, const mat_device *device) {
    for (; p->read_count < p->count; p->read_count++) {
        timed_task *e = &p->events[p->read_count];
        e->start = step_to(p, device, &e->begin);
        e->duration = step_to(p, device, &e->end) - e->start;
    }
}

static void describe_task(timed_task *e, const task *t, int32_t fused) {
    printer name = {e->name, 0, sizeof e->name};
    if (t->plan && fused > 1)
        print_ops(&name, t->plan, ", ");
    else
        print_to(&name, "%s", task_name(t));
    const mat_matrix *out = t->output_count ? t->operands[t->input_count] : &no_operand;
    if (out->dtype) snprintf(e->result, sizeof e->result, "%.40s %.4s", SHAPE_OF(out), dtypes[out->dtype].name);
    e->bytes = task_bytes(t);
    e->flops = task_flops(t);
}

static mat_status add_event(mat_profile *p, mat_device *device, timed_task *e) {
    TRY(take_instant(&e->end, device));
    timed_task *events = heap_grow(NULL, p->events, p->count, &p->capacity, sizeof *events);
    if (!events) return MAT_ERR_MEMORY;
    p->events = events;
    events[p->count++] = *e;
    e->begin.mark = e->end.mark = NULL;
    if (p->count - p->read_count == MOST_UNREAD) read_marks(p, device);
    return p->status;
}

mat_status profile_run(runner *r, const task *t, int32_t node, int32_t fused) {
    mat_device *device = r->device;
    runner preparing = *r;
    preparing.prepare = MAT_WORK_PREPARE;
    mat_status status = task_run(&preparing, t);
    r->staging = preparing.staging;
    TRY(status);

    timed_task e = {.node = node, .on_host = preparing.needed_host && !device_is_host(device)};
    describe_task(&e, t, fused);
    mat_profile *p = device->profile;
    const int64_t serial = p->serial;
    if (p->status == MAT_OK) p->status = take_instant(&e.begin, device);
    status = task_run(r, t);
    /* A callback lets go of the device, so the profile may have ended. */
    p = device->profile;
    if (status == MAT_OK && p && p->serial == serial && p->status == MAT_OK) p->status = add_event(p, device, &e);
    drop_instant(&e.begin, device);
    drop_instant(&e.end, device);
    return status;
}

static mat_status begin_profile(mat_device *device) {
    static _Atomic int64_t serial;
    TRY(device_check_usable(device));
    if (device->profile) return fail(MAT_ERR_STATE, "%s is being profiled already", device->name);
    instant start;
    TRY(take_instant(&start, device));
    mat_profile *p = device->profile = heap_alloc(NULL, sizeof *p);
    if (!p) {
        drop_instant(&start, device);
        return MAT_ERR_MEMORY;
    }
    *p = (mat_profile){++serial, .latest = start};
    memcpy(p->device_name, device->name, sizeof p->device_name);
    mat_device_retain(device);
    return MAT_OK;
}

mat_status mat_profile_begin(mat_device *device) {
    REQUIRE(device);
    device_lock(device);
    mat_status status = begin_profile(device);
    device_unlock(device);
    return device_blame(device, status, CALLER);
}

static mat_status end_profile(const char *name, mat_profile **out, mat_device *device, bool abandon) {
    if (!device) return fail(MAT_ERR_ARGUMENT, "%s: device is NULL", name);
    device_lock(device);
    mat_profile *p = device->profile;
    device->profile = NULL;
    if (p) {
        if (abandon || device->forked) p->status = MAT_ERR_STATE;
        read_marks(p, device);
        drop_instant(&p->latest, device);
    }
    mat_status status = p ? device_check_usable(device) : fail(MAT_ERR_STATE, "%s is not being profiled", device->name);
    device_unlock(device);
    if (status == MAT_OK && !abandon && p->status != MAT_OK)
        status = fail(p->status, "some of the work could not be timed: %s",
                      p->status == MAT_ERR_MEMORY ? "out of memory" : "the device's clock failed");
    if (status == MAT_OK && !abandon && !out) status = fail(MAT_ERR_ARGUMENT, "out is NULL");
    device_blame(device, status, name);
    if (p) device_drop(device);
    if (status == MAT_OK && !abandon)
        *out = p;
    else
        mat_profile_release(p);
    return status;
}

mat_status mat_profile_end(mat_profile **out, mat_device *device) { return end_profile(CALLER, out, device, false); }
mat_status mat_profile_abandon(mat_device *device) { return end_profile(CALLER, NULL, device, true); }

void mat_profile_release(mat_profile *profile) {
    if (!profile) return;
    claim_waive(&profile->claim);
    void *blocks[] = {profile->events, profile->table, profile->trace, profile};
    for (int i = 0; i < COUNT_OF(blocks); i++) heap_free(NULL, blocks[i]);
}

DEFINE_SCOPE_OWN(profile)
