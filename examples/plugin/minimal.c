/*
 * The smallest libmat plugin: a device that only holds memory. libmat runs every operation on the host and writes the
 * result back, so the whole API works on it. A real accelerator starts here, then adds `compile` and `launch`.
 *
 *     make && MAT_BACKEND_PATH=$PWD MAT_DEVICE=minimal your-program
 */
#include <mat/backend.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const mat_host *host;

/* What each `mat_device_open` gets. A driver's context and command queue would go here. */
typedef struct {
    mat_device *device;
} minimal_queue;

/* libmat never looks inside a memory handle, so it need not be the address of the data. */
typedef struct {
    size_t size;
    _Alignas(16) unsigned char bytes[];
} minimal_buffer;

static mat_status device_count(int32_t *count) {
    *count = 1;
    return MAT_OK;
}

static mat_status open_queue(void **queue, mat_opening *opening) {
    minimal_queue *q = host->alloc(opening->device, sizeof *q);
    if (!q) return MAT_ERR_MEMORY;
    q->device = opening->device;
    snprintf(opening->description, sizeof opening->description, "Memory alone, from the example plugin");
    *queue = q;
    return MAT_OK;
}

static void close_queue(void *queue) {
    minimal_queue *q = queue;
    host->free(q->device, q);
}

static mat_status alloc_buffer(void **memory, void *queue, size_t bytes) {
    (void)queue;
    minimal_buffer *buffer = bytes <= PTRDIFF_MAX - sizeof *buffer ? malloc(sizeof *buffer + bytes) : NULL;
    if (!buffer) return host->set_error(MAT_ERR_MEMORY, "the minimal device is out of memory");
    buffer->size = bytes;
    *memory = buffer;
    return MAT_OK;
}

static void free_buffer(void *queue, void *memory, size_t bytes) {
    (void)queue;
    (void)bytes;
    free(memory);
}

/* Copies finish before they return, so `blocking` always holds and the table needs no `synchronize`. */
static mat_status copy(const mat_copy_region *region, int to_device) {
    minimal_buffer *buffer = region->memory;
    for (size_t run = 0; run < region->height; run++) {
        size_t offset = region->offset + run * region->pitch;
        if (offset + region->width > buffer->size) return host->set_error(MAT_ERR_BACKEND, "a copy leaves its buffer");
        unsigned char *ours = buffer->bytes + offset,
                      *theirs = (unsigned char *)region->host + run * region->host_pitch;
        memcpy(to_device ? ours : theirs, to_device ? theirs : ours, region->width);
    }
    return MAT_OK;
}

static mat_status write_region(void *queue, const mat_copy_region *region) {
    (void)queue;
    return copy(region, 1);
}

static mat_status read_region(void *queue, const mat_copy_region *region) {
    (void)queue;
    return copy(region, 0);
}

const mat_backend *mat_backend_entry(const mat_host *offered) {
    static const mat_backend table = {
        .size = sizeof table,
        .abi_major = MAT_ABI_MAJOR,
        .abi_minor = MAT_ABI_MINOR,
        .name = "minimal",
        .device_count = device_count,
        .open = open_queue,
        .close = close_queue,
        .alloc = alloc_buffer,
        .free = free_buffer,
        .write = write_region,
        .read = read_region,
    };
    host = offered;
    return &table;
}
