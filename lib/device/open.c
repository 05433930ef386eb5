/* Opening and closing devices. */
#include "core/error.h"
#include "device/device.h"
#include "device/loader.h"

#include <stdio.h>
#include <stdlib.h>

static const int64_t DEFAULT_CACHE_LIMIT = (int64_t)1 << 30;

/* Opens the backend's queue for a zeroed device. */
static mat_status start(mat_device *device, const char *backend, int32_t index) {
    TRY(loader_find(&device->backend, backend));
    int32_t count = 0;
    TRY(device->backend.device_count(&count));
    if (index >= count) return fail(MAT_ERR_DEVICE, "no such device; %s has %d", backend, count);

    device->refs = 1;
    device_init_lock(device);
    device->about =
        (mat_opening){.size = sizeof device->about, .device = device, .index = index, .arena = device_is_arena(device)};
    TRY(device->backend.open(&device->queue, &device->about));
    if (device->backend.abi_minor < 1)
        device->about.flags &= ~(MAT_DEVICE_BATCHES | MAT_DEVICE_MIXED_PRODUCTS | MAT_DEVICE_PREPARES_AHEAD);
    device->about.description[sizeof device->about.description - 1] = '\0';

    snprintf(device->name, sizeof device->name, index ? "%s:%d" : "%s", backend, index);
    device->threads = device->about.threads ? device->about.threads : 1;
    device->host_fallback = true;
    device->pinned_pool.pinned = true;
    int64_t share = (int64_t)(device->about.memory_bytes / 8);
    device->cache_limit = share ? smaller(share, DEFAULT_CACHE_LIMIT) : DEFAULT_CACHE_LIMIT;
    return MAT_OK;
}

static mat_status open_indexed(mat_device **out, const char *backend, int32_t index) {
    mat_device *device = heap_zeroed(NULL, sizeof *device + 2 * sizeof(buffer *[POOL_BUCKETS]));
    if (!device) return MAT_ERR_MEMORY;
    device->pool.buckets = (buffer **)(device + 1);
    device->pinned_pool.buckets = device->pool.buckets + POOL_BUCKETS;
    /* A device works without the CPU plugin until it needs a fallback. */
    mat_status status = strcmp(backend, "cpu") != 0 ? open_indexed(&device->host, "cpu", 0) : MAT_OK;
    if (status != MAT_ERR_MEMORY) status = start(device, backend, index);
    if (status != MAT_OK) {
        device_drop(device->host);
        heap_free(NULL, device);
        return status;
    }
    fork_guard_add(device);
    *out = device;
    return MAT_OK;
}

static mat_status open_named(mat_device **out, const char *name) {
    char backend[BACKEND_NAME_CAPACITY];
    size_t length = strcspn(name, ":");
    const char *digits = name[length] ? name + length + 1 : "0";
    size_t digit_count = strspn(digits, "0123456789");
    if (length >= sizeof backend || !digit_count || digit_count > 9 || digits[digit_count])
        return fail(MAT_ERR_DEVICE, "'%.64s' is no device name; they look like cpu, cuda or opencl:1", name);
    snprintf(backend, sizeof backend, "%.*s", (int)length, name);
    mat_status status = open_indexed(out, backend, (int32_t)strtol(digits, NULL, 10));
    return status == MAT_OK ? MAT_OK : fail_within(status, name);
}

static bool open_first_gpu(mat_device **out, const char *backend) {
    int32_t count = 0;
    mat_backend_device_count(&count, backend);
    for (int32_t index = 0; index < count; index++) {
        mat_device *device;
        if (open_indexed(&device, backend, index) != MAT_OK) continue;
        if (device->about.flags & MAT_DEVICE_GPU) {
            *out = device;
            return true;
        }
        device_drop(device);
    }
    return false;
}

mat_status mat_device_open(mat_device **out, const char *name) {
    REQUIRE(out);
    REQUIRE(name);
    if (strcmp(name, "auto") != 0) return open_named(out, name);
    const char *chosen = getenv("MAT_DEVICE");
    if (chosen && *chosen && strcmp(chosen, "auto") != 0) {
        mat_status status = open_named(out, chosen);
        return status == MAT_OK ? MAT_OK : fail_within(status, "MAT_DEVICE");
    }
    return open_first_gpu(out, "cuda") || open_first_gpu(out, "opencl") ? MAT_OK : open_named(out, "cpu");
}

static mat_status open_arena(mat_device **out, void *memory, size_t size) {
    if (!out || !memory) return fail(MAT_ERR_ARGUMENT, "%s is NULL", out ? "memory" : "out");
    size_t padding = -(uintptr_t)memory % ARENA_ALIGNMENT;
    size_t header = (sizeof(mat_device) + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
    size_t least = padding + header + 1024;
    if (size < least) return fail(MAT_ERR_MEMORY, "%zu bytes are too few; it needs %zu", size, least);

    mat_device *device = memset((char *)memory + padding, 0, sizeof *device);
    arena_init(&device->arena, (char *)device + header, size - padding - header);
    TRY(start(device, "cpu", 0));
    snprintf(device->name, sizeof device->name, "arena");
    *out = device;
    return MAT_OK;
}

mat_status mat_device_open_arena(mat_device **out, void *memory, size_t size, mat_destroy_cb destroy, void *payload) {
    mat_status status = open_arena(out, memory, size);
    if (status != MAT_OK) {
        destroy_payload(destroy, payload);
        return fail_within(status, CALLER);
    }
    (*out)->destroy = destroy;
    (*out)->payload = payload;
    return MAT_OK;
}

mat_device *mat_device_retain(mat_device *device) {
    if (device) ref_take(&device->refs);
    return device;
}

void device_drop(mat_device *device) {
    if (!device || !ref_drop(&device->refs)) return;
    if (!device_is_arena(device)) fork_guard_remove(device);
    if (device->plans) device->drop_plans(device);
    heap_free(device, device->plans);
    pools_trim(device, 0);
    if (!device->forked) device->backend.close(device->queue);
    device_drop(device->host);
    if (device_is_arena(device))
        destroy_payload(device->destroy, device->payload);
    else
        heap_free(NULL, device);
}

void mat_device_release(mat_device *device) {
    if (device) claim_waive(&device->claim);
    device_drop(device);
}

DEFINE_SCOPE_OWN(device)
