/**
 * The plugin ABI. A plugin is a shared object `mat-NAME.so` that exports `mat_backend_entry` and links no libmat.
 *
 * The two tables start with their size and only grow at their end; a slot past the size counts as NULL. Only the
 * slots up to `read` are required: whatever else a backend lacks or declines runs on the host.
 *
 * libmat makes one call at a time on a queue, but different queues run at once. A slot that fails says why through
 * the host's `set_error`. Work on a queue takes effect in order, and may finish after its slot has returned; the
 * structs that describe it last only until then. `device_count` and `open` may run on several threads at once.
 */
#ifndef MAT_BACKEND_H
#define MAT_BACKEND_H

#include <mat/work.h>

MAT_BEGIN_DECLS

/** Runs part `index` of some work. */
typedef void (*mat_part_cb)(int64_t index, void *payload);

/** What libmat offers a plugin. `device` is the one that `open` was given, or NULL for the process at large. */
typedef struct mat_host {
    size_t size;
    uint32_t abi_version; /**< As `mat_abi_version`. */
    /** Records `message` as the cause of a failure, and returns `status`. */
    mat_status (*set_error)(mat_status status, const char *message);
    /** Host memory aligned to 16 bytes, from the arena if the device is one. On NULL the failure is recorded. */
    void *(*alloc)(mat_device *device, size_t bytes);
    void (*free)(mat_device *device, void *memory);
    /** Counts one kernel as compiled. Only a slot that was called on the device's queue may call it. */
    void (*compiled)(mat_device *device);
    /**
     * Since 1.1, and for those slots too: runs `count` parts on up to `MAT_OPTION_THREADS` threads, the caller's among
     * them, and waits. A part may call `alloc` and `free`. What it gives `set_error` is lost.
     */
    void (*parallel)(mat_device *device, int64_t count, mat_part_cb part, void *payload);
} mat_host;

enum {
    MAT_DEVICE_GPU = 1,      /**< "auto" may prefer it to the CPU. */
    MAT_DEVICE_POINTERS = 2, /**< A memory handle is an address, so different handles may overlap. */
    MAT_DEVICE_HOST = 4,     /**< Those addresses are the host's, and work has finished when its slot returns. */
    MAT_DEVICE_MAPPABLE = 8, /**< `map` is cheaper than a copy. */
    MAT_DEVICE_BATCHES = 16, /**< Since 1.1: `launch` reads a launch's `batch`. Otherwise it is sent each member. */
    /**
     * Since 1.1: a gemm is offered as it stands, before its operands are converted, if it is of `f32` with a half into
     * `f32`, or of two `i8` or two `u8`, under these very types, into `u32`.
     */
    MAT_DEVICE_MIXED_PRODUCTS = 32,
    MAT_DEVICE_PREPARES_AHEAD = 64 /**< Since 1.1: it is sent a graph's work with `MAT_WORK_AHEAD` first. */
};

/** A request to open a device, and the backend's answers, which start as zeros. */
typedef struct mat_opening {
    size_t size;
    mat_device *device;
    int32_t index;
    int32_t arena; /**< Not 0: take memory from the host's `alloc` alone, start no thread and load no library. */

    uint32_t flags;
    int32_t threads;       /**< The default of `MAT_OPTION_THREADS`. */
    uint64_t memory_bytes; /**< All of the device's memory, if that is known. */
    char description[128];
} mat_opening;

/** A copy of `height` runs of `width` bytes between a buffer and the host. A pitch is the distance between runs. */
typedef struct mat_copy_region {
    size_t size;
    void *memory;
    size_t offset, pitch;
    void *host;
    size_t host_pitch;
    size_t width, height;
    int32_t blocking; /**< Not 0: be done with `host` before returning. */
} mat_copy_region;

/** What a plugin offers libmat. */
typedef struct mat_backend {
    size_t size;
    uint32_t abi_major; /**< `MAT_ABI_MAJOR`. */
    uint32_t abi_minor; /**< `MAT_ABI_MINOR`. libmat sends no work that depends on a later field or flag. */
    const char *name;   /**< The NAME of the file, in lower-case letters, digits and underscores. */

    mat_status (*device_count)(int32_t *count);
    mat_status (*open)(void **queue, mat_opening *opening);
    /** Waits for the queue's work and ends it. Its memory and kernels have been released. */
    void (*close)(void *queue);
    /** Gives a handle, not NULL, on `bytes` bytes aligned to 16 or more. `MAT_ERR_MEMORY` makes libmat trim and retry.
     */
    mat_status (*alloc)(void **memory, void *queue, size_t bytes);
    /** Releases memory once the work queued on it has finished. */
    void (*free)(void *queue, void *memory, size_t bytes);
    mat_status (*write)(void *queue, const mat_copy_region *region);
    mat_status (*read)(void *queue, const mat_copy_region *region);

    /**
     * Waits for the queue, and returns `MAT_ERR_INDEX` if its work has met a bad index. With `everything`, it waits for
     * other users of the device too, or answers `MAT_ERR_STATE` if that is not possible at the moment.
     */
    mat_status (*synchronize)(void *queue, int32_t everything);

    /** Makes a kernel of `program`, which outlives it. This, `launch` and `routine` may be `MAT_ERR_UNSUPPORTED`. */
    mat_status (*compile)(void **kernel, void *queue, const mat_program *program);
    void (*release_kernel)(void *queue, void *kernel);
    mat_status (*launch)(void *queue, void *kernel, const mat_launch *launch);
    mat_status (*routine)(void *queue, const mat_routine *routine);

    /** Sets `MAT_OPTION_THREADS`. */
    void (*set_threads)(void *queue, int32_t threads);
    /** Runs `count` parts on up to `threads` threads. It belongs to no queue, and a part may call it again. */
    void (*parallel)(int32_t threads, int64_t count, mat_part_cb part, void *payload);

    /** Page-locked host memory. */
    mat_status (*alloc_pinned)(void **host, void *queue, size_t bytes);
    void (*free_pinned)(void *queue, void *host, size_t bytes);
    /** Waits for the queue, and shows the host `bytes` of a buffer until `unmap`. */
    mat_status (*map)(void **host, void *queue, void *memory, size_t offset, size_t bytes, int32_t writable);
    mat_status (*unmap)(void *queue, void *memory, void *host);

    /** The slots behind the stream functions of `device.h`. `order_streams` makes `later` wait for `earlier`. */
    void *(*get_stream)(void *queue);
    mat_status (*set_stream)(void *queue, void *stream);
    mat_status (*order_streams)(void *queue, void *earlier, void *later);

    /**
     * Native graphs. `capture_begin` gives a queue that notes its work instead of running it, and owns whatever
     * scratch that work needs. `capture_node` starts the next node, numbered from 0, which waits only for the nodes
     * in `after`. After `capture_end`, `capture_launch` runs it all on `queue`. `close` ends a capture in any state.
     */
    mat_status (*capture_begin)(void **capture, void *queue);
    mat_status (*capture_node)(void *capture, const int32_t *after, int32_t count);
    mat_status (*capture_end)(void *capture);
    mat_status (*capture_launch)(void *queue, void *capture, const char *name);

    /** Since 1.1. On `MAT_ERR_UNSUPPORTED`, libmat composes the work from programs and routines where it can. */
    mat_status (*work)(void *queue, const mat_work *work);

    /**
     * Since 1.1: the device's clock. `mark` notes when the queue has finished its work so far. `time_between` waits for
     * two marks, and may give a negative time. Without these, or if `mark` declines, the profiler waits for the queue
     * and reads the host's clock.
     */
    mat_status (*mark)(void **mark, void *queue);
    mat_status (*time_between)(int64_t *nanoseconds, void *queue, void *from, void *to);
    void (*release_mark)(void *queue, void *mark);
} mat_backend;

/**
 * The plugin's one export, which may be called more than once. `host` and the table returned last for the life of the
 * process; NULL refuses to load.
 */
MAT_API const mat_backend *mat_backend_entry(const mat_host *host);

MAT_END_DECLS

#endif
