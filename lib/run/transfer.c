/* Moving matrices between the host and devices. */
#include "run/call.h"

/* Shorter runs than this are copied faster by a kernel and one plain transfer. */
enum { SHORTEST_PITCHED_RUN = 256 };

static bool is_pitched(const mat_matrix *x) {
    return (x->cols == 1 || x->col_stride == 1) && (x->rows == 1 || x->row_stride >= x->cols);
}

static bool transfers_well(const mat_matrix *x) {
    return matrix_is_dense(x) || (is_pitched(x) && x->cols * dtype_size(x->dtype) >= SHORTEST_PITCHED_RUN);
}

static void submit_transfer(call *c, task_kind direction, const mat_matrix *host, const mat_matrix *remote,
                            bool blocking) {
    const mat_matrix *operands[] = {host, remote, host};
    call_submit(c, &(task){direction, c->name, operands + (direction == TASK_DOWNLOAD), 1, 1, .blocking = blocking});
}

/* `host` has positive strides, and `remote` is pitched. */
static void submit_runs(call *c, task_kind direction, const mat_matrix *host, const mat_matrix *remote, bool blocking) {
    if (is_pitched(host)) {
        submit_transfer(c, direction, host, remote, blocking);
        return;
    }
    for (int64_t row = 0; row < host->rows; row++)
        submit_transfer(c, direction, AT(view_transposed(AT(view_block(host, row, 0, 1, host->cols)))),
                        AT(view_transposed(AT(view_block(remote, row, 0, 1, host->cols)))), blocking);
}

void call_transfer(call *c, task_kind direction, const mat_matrix *host, const mat_matrix *remote, bool blocking) {
    if (!call_ok(c) || matrix_is_empty(host)) return;
    bool upload = direction == TASK_UPLOAD;
    mat_matrix near = *host, far = *remote;
    if (device_is_host(c->device)) {
        call_copy(c, upload ? &far : &near, upload ? host : remote);
        return;
    }
    /* Both sides turn so that the host's is read forwards and along its shorter stride, each element once. */
    int64_t row_step = near.row_stride < 0 ? -1 : 1, col_step = near.col_stride < 0 ? -1 : 1;
    near = view_stepped(&near, row_step, col_step);
    near = view_block(&near, 0, 0, near.row_stride ? near.rows : 1, near.col_stride ? near.cols : 1);
    bool turn = !is_pitched(&near) && (is_pitched(AT(view_transposed(&near))) || near.rows > near.cols);
    near = view_turned(&near, turn);
    far = view_turned(AT(view_stepped(&far, row_step, col_step)), turn);

    if (same_shape(&near, &far) && (c->device->backend.compile ? transfers_well(&far) : is_pitched(&far))) {
        submit_runs(c, direction, &near, &far, blocking);
        return;
    }
    int32_t mark = c->temp_count;
    bool uncounted = c->uncounted;
    c->uncounted = true;
    mat_matrix *dense = call_temp(c, near.dtype, near.rows, near.cols);
    if (!upload) call_copy(c, dense, &far);
    if (call_ok(c)) submit_runs(c, direction, &near, dense, blocking);
    if (upload) call_fill(c, &far, dense);
    c->uncounted = uncounted;
    call_drop_temps(c, mark);
}

/* A buffer over `bytes` of the caller's memory, for the length of one call on `device`. */
static buffer borrow(mat_device *device, const void *data, int64_t bytes) {
    return (buffer){.device = device->host ? device->host : device, .memory = (void *)data, .size = bytes};
}

mat_status mat_from_host(mat_matrix **out, mat_device *device, mat_dtype dtype, int64_t rows, int64_t cols,
                         const void *data) {
    call c;
    if (call_begin_new(&c, CALLER, out, device, NULL, 0)) {
        c.eager = c.uncounted = true;
        if (call_output(&c, c.out[0], dtype, rows, cols) &&
            call_require(&c, data || !rows || !cols, MAT_ERR_ARGUMENT, "data is NULL")) {
            buffer source = borrow(device, data, c.out[0]->buffer->size);
            call_transfer(&c, TASK_UPLOAD, AT(dense_matrix(&source, dtype, rows, cols)), c.out[0], true);
        }
    }
    return call_end(&c);
}

/* Waits for `x` and copies it to `host`. */
static mat_status read_into(const char *name, const mat_matrix *host, const mat_matrix *x) {
    call c;
    if (call_begin_on(&c, name, NULL, NULL, 0, OPERANDS(x)) && call_try(&c, device_check_live(c.device))) {
        c.uncounted = true;
        call_transfer(&c, TASK_DOWNLOAD, host, x, true);
        if (call_ok(&c)) call_try(&c, device_wait(c.device));
    }
    return call_end(&c);
}

static mat_status read_bytes(const char *name, void *data, size_t capacity, const mat_matrix *x) {
    if (!x) return fail(MAT_ERR_ARGUMENT, "%s: x is NULL", name);
    int64_t bytes = matrix_count(x) * dtype_size(x->dtype);
    if (!data) capacity = 0;
    if (capacity < (uint64_t)bytes) {
        error_set("a " SHAPE " matrix of %s needs %" PRId64 " bytes, but there is room for %zu", SHAPE_OF(x),
                  dtypes[x->dtype].name, bytes, capacity);
        return device_blame(mat_device_of(x), MAT_ERR_ARGUMENT, name);
    }
    if (!x->buffer) {
        element_cast(data, x->dtype, &x->scalar, x->dtype);
        return MAT_OK;
    }
    buffer target = borrow(x->buffer->device, data, bytes);
    return read_into(name, AT(dense_matrix(&target, x->dtype, x->rows, x->cols)), x);
}

mat_status mat_to_host(void *data, size_t capacity, const mat_matrix *x) {
    return read_bytes(CALLER, data, capacity, x);
}

mat_status mat_item(void *value, mat_dtype dtype, const mat_matrix *x) {
    REQUIRE(value);
    REQUIRE(x);
    if (!dtype_valid(dtype))
        return device_blame(mat_device_of(x), fail(MAT_ERR_TYPE, "there is no type %d", dtype), CALLER);
    if (!matrix_is_single(x))
        return device_blame(mat_device_of(x), fail(MAT_ERR_SHAPE, "x is " SHAPE " and not 1x1", SHAPE_OF(x)), CALLER);
    uint64_t element = 0;
    TRY(read_bytes(CALLER, &element, sizeof element, x));
    element_cast(value, dtype, &element, x->dtype);
    return MAT_OK;
}

static bool on_host(const mat_matrix *x) { return !x->buffer || device_is_host(x->buffer->device); }

static mat_status upload_to(mat_matrix **out, const mat_matrix *x, mat_device *device) {
    mat_matrix *packed = NULL;
    TRY(device_blame(device, matrix_admit(x, NULL), "to"));
    bool scattered = !transfers_well(x) && !transfers_well(AT(view_transposed(x)));
    if (scattered && !device->recording && !x->buffer->device->recording) TRY(mat_copy(&packed, x));
    call c;
    if (call_begin_on(&c, "to", device, out, 1, NULL, 0)) {
        mat_matrix *target = call_target(&c, c.out[0], x->dtype, x->rows, x->cols, NULL, 0);
        call_transfer(&c, TASK_UPLOAD, packed ? packed : x, target, true);
        call_deliver(&c, c.out[0], target);
    }
    mat_status status = call_end(&c);
    mat_release(packed);
    return status;
}

/* Reads `x` into a new matrix on the CPU `device`, or into pinned memory on the way to anything else. */
static mat_status download_to(mat_matrix **out, const mat_matrix *x, mat_device *device) {
    TRY(device_blame(device, device_check_live(device), "to"));
    bool final = !*out && device_is_host(device);
    mat_matrix *host;
    TRY(final ? mat_empty(&host, device, x->dtype, x->rows, x->cols)
              : mat_pinned(&host, x->buffer->device, x->dtype, x->rows, x->cols));
    mat_status status = read_into("to", host, x);
    if (status == MAT_OK && final) *out = mat_retain(host);
    if (status == MAT_OK && !final) status = mat_to(out, host, device);
    mat_release(host);
    return status;
}

mat_status mat_to(mat_matrix **out, const mat_matrix *x, mat_device *device) {
    REQUIRE(out);
    REQUIRE(x);
    REQUIRE(device);
    if (x->buffer && x->buffer->device != device && !(on_host(x) && device_is_host(device)))
        return on_host(x) ? upload_to(out, x, device) : download_to(out, x, device);
    call c;
    if (call_begin_on(&c, CALLER, device, out, 1, OPERANDS(x))) call_copy(&c, c.out[0], x);
    return call_end(&c);
}

static mat_status check_transfer(const mat_matrix *dst, const mat_matrix *src) {
    if (!src->buffer) return fail(MAT_ERR_ARGUMENT, "src is a host scalar");
    TRY(matrix_check_output(dst));
    if (!same_shape(dst, src))
        return fail(MAT_ERR_SHAPE, "dst is " SHAPE ", but src is " SHAPE, SHAPE_OF(dst), SHAPE_OF(src));
    if (dst->dtype != src->dtype)
        return fail(MAT_ERR_TYPE, "dst is %s, but src is %s", dtypes[dst->dtype].name, dtypes[src->dtype].name);
    return MAT_OK;
}

mat_status mat_transfer(mat_matrix *dst, const mat_matrix *src) {
    REQUIRE(dst);
    REQUIRE(src);
    TRY(device_blame(mat_device_of(on_host(dst) ? src : dst), check_transfer(dst, src), CALLER));
    if (on_host(dst) == on_host(src)) return operate(CALLER, &dst, "x -> x", OPERANDS(src));
    const mat_matrix *host = on_host(src) ? src : dst, *remote = on_host(src) ? dst : src;
    mat_device *device = remote->buffer->device;
    /* Another transfer of the host's matrix need not land first if it is on this same queue. */
    if (!buffer_in_flight_on(host->buffer, device)) TRY(device_blame(device, matrix_admit(host, NULL), CALLER));
    call c;
    bool queued = call_begin_on(&c, CALLER, NULL, NULL, 0, OPERANDS(remote)) && !call_records(&c);
    call_transfer(&c, host == src ? TASK_UPLOAD : TASK_DOWNLOAD, host, remote, false);
    mat_status status = call_end(&c);
    if (queued) buffer_mark_in_flight(host->buffer, device);
    return status;
}

mat_status mat_pinned(mat_matrix **out, mat_device *device, mat_dtype dtype, int64_t rows, int64_t cols) {
    call c;
    int64_t bytes;
    buffer *b;
    if (call_begin_new(&c, CALLER, out, device, NULL, 0) && call_try(&c, matrix_bytes(&bytes, dtype, rows, cols)) &&
        call_try(&c, buffer_allocate_pinned(&b, device, bytes)))
        *c.out[0] = dense_matrix(b, dtype, rows, cols);
    return call_end(&c);
}
