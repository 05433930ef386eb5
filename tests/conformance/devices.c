/* Opening devices, their options and messages, and the order in which handles may go. */
#include "support/samples.h"

TEST(devices, describe_themselves) {
    CHECK(!strcmp(mat_device_name(device), target()));
    CHECK(*mat_device_description(device));
    EQUAL(mat_abi_version() >> 16, MAT_ABI_MAJOR);

    const char *backend = target_is("arena") ? "cpu" : target();
    bool listed = false;
    for (int32_t i = 0; i < mat_backend_count(); i++) listed |= !strcmp(mat_backend_name(i), backend);
    CHECK(listed && !mat_backend_name(-1) && !mat_backend_name(mat_backend_count()));

    int32_t count = 0;
    OK(mat_backend_device_count(&count, backend));
    CHECK(count >= 1);
    char past[64];
    snprintf(past, sizeof past, "%s:%d", backend, count);
    mat_device *other = device;
    REFUSED(MAT_ERR_DEVICE, "no such device", mat_device_open(&other, past));
    const char *malformed[] = {"", "CPU", "cpu:", "cpu:-1", "cpu:0x", "cpu:99999999999", "arena", "../mat-cpu"};
    EACH(k, COUNT_OF(malformed)) REFUSED(MAT_ERR_DEVICE, malformed[k], mat_device_open(&other, malformed[k]));
    CHECK(other == device);

    setenv("MAT_DEVICE", backend, 1);
    OK(mat_device_open(&other, "auto"));
    CHECK(!strcmp(mat_device_name(keep_device(other)), backend));
    setenv("MAT_DEVICE", "nonesuch", 1);
    REFUSED(MAT_ERR_DEVICE, "MAT_DEVICE: nonesuch", mat_device_open(&other, "auto"));
}

static int64_t option_of(const mat_device *d, mat_option option) {
    int64_t value = -1;
    OK(mat_device_get_option(&value, d, option));
    return value;
}

TEST(devices, keep_options_and_counters_to_themselves) {
    mat_device *twin = open_twin();
    const struct {
        mat_option option;
        int64_t allowed, refused;
    } cases[] = {{MAT_OPTION_THREADS, target_is("arena") ? 1 : 37, 0},
                 {MAT_OPTION_CACHE_LIMIT, 4096, -1},
                 {MAT_OPTION_TF32, 1, 2},
                 {MAT_OPTION_HOST_FALLBACK, 0, -1}};
    EACH(k, COUNT_OF(cases)) {
        int64_t before = option_of(twin, cases[k].option);
        OK(mat_device_set_option(device, cases[k].option, cases[k].allowed));
        REFUSED(MAT_ERR_ARGUMENT, "must be from", mat_device_set_option(device, cases[k].option, cases[k].refused));
        EQUAL(option_of(device, cases[k].option), cases[k].allowed);
        EQUAL(option_of(twin, cases[k].option), before);
    }
    EQUAL(option_of(twin, MAT_OPTION_TF32), 0);
    EQUAL(option_of(twin, MAT_OPTION_HOST_FALLBACK), 1);
    REFUSED(MAT_ERR_ARGUMENT, "no option 99", mat_device_set_option(device, 99, 0));

    floats(3, 3);
    EQUAL(stats_of(twin).bytes_in_use, 0);
    mat_stats older = {.size = offsetof(mat_stats, bytes_in_use), .bytes_in_use = -7};
    OK(mat_device_get_stats(&older, device));
    CHECK(older.allocations == 1 && older.bytes_in_use == -7);
    REFUSED(MAT_ERR_ARGUMENT, "size", mat_device_get_stats(&(mat_stats){0}, device));
}

TEST(devices, keep_their_latest_message) {
    char message[600];
    EQUAL(mat_device_last_error(message, sizeof message, device), 0);
    mat_matrix *out = NULL;
    REFUSED(MAT_ERR_ARGUMENT, "add: operand 1 is NULL", mat_add(&out, NULL, floats(2, 2).m));
    EQUAL(mat_device_last_error(message, sizeof message, device), strlen(mat_last_error()));
    CHECK(!strcmp(message, mat_last_error()));
    EQUAL(mat_device_last_error(message, 4, device), strlen(mat_last_error()));
    CHECK(!strcmp(message, "add"));
    EQUAL(mat_device_last_error(NULL, 0, open_twin()), 0);
}

TEST(devices, outlive_their_handle_in_any_order_of_release) {
    char *memory = keep_zeros(1 << 17);
    EACH(first, 4) {
        mat_device *d = NULL;
        OK(target_is("arena") ? mat_device_open_arena(&d, memory + first, 1 << 16, NULL, NULL)
                              : mat_device_open(&d, target()));
        mat_matrix *x = NULL, *view = NULL;
        mat_graph *graph = NULL;
        OK(mat_from_host(&x, d, MAT_F32, 2, 2, (float[]){1, 2, 3, 4}));
        OK(mat_view_slice(&view, x, 1, 0, 1, 2));
        OK(mat_graph_begin(d));
        OK(mat_add(&x, x, x));
        OK(mat_graph_end(&graph, d));
        OK(mat_graph_launch(graph));
        EACH(step, 4) {
            switch ((first + step) % 4) {
            case 0: mat_device_release(d); break;
            case 1: mat_release(x); break;
            case 2: mat_graph_release(graph); break;
            default: EXPECT_VALUES(view, 1, 2, 6, 8); mat_release(view);
            }
        }
    }
    mat_release(NULL);
    mat_device_release(NULL);
    mat_fn_release(NULL);
    mat_graph_release(NULL);
    CHECK(!mat_retain(NULL) && !mat_device_retain(NULL) && !mat_fn_retain(NULL) && !mat_graph_retain(NULL));
}

TEST(devices, mix_only_on_the_host) {
    sample x = floats(3, 5), y = sample_on(open_twin(), MAT_F32, 3, 5, DENSE);
    sample z = sample_on(open_cpu(), MAT_F32, 3, 5, DENSE);
    mat_matrix *out = NULL;
    if (target_is_host()) {
        EXPECT(NEW(mat_add, NEW(mat_add, x.m, y.m), z.m), 3, 5, at(x, i, j) + at(y, i, j) + at(z, i, j));
    } else {
        REFUSED(MAT_ERR_DEVICE, "another opening", mat_add(&out, x.m, y.m));
        REFUSED(MAT_ERR_DEVICE, "on cpu", mat_add(&out, x.m, z.m));
        REFUSED(MAT_ERR_DEVICE, "on cpu", mat_add(&z.m, x.m, x.m));
        EXPECT_SAMPLE(z.m, z);
    }
    REFUSED(MAT_ERR_DEVICE, "host scalars", mat_add(&out, real(1), real(2)));
    CHECK(!out);
}

TEST(devices, share_work_with_native_streams) {
    mat_device *twin = open_twin();
    void *own = NULL, *other = NULL;
    OK(mat_device_get_stream(&own, device));
    OK(mat_device_get_stream(&other, twin));
    EQUAL(own != NULL, target_has_driver());
    sample x = floats(300, 301);
    OK(mat_add(&x.m, x.m, x.m));
    OK(mat_device_signal_stream(device, other));
    if (!target_is("cuda")) {
        REFUSED(MAT_ERR_UNSUPPORTED, "streams", mat_device_set_stream(device, other));
        return;
    }
    void *memory = NULL;
    int64_t offset = 0;
    OK(mat_native_pointer(&memory, &offset, x.m));
    mat_matrix *alias = NEW(mat_wrap, twin, MAT_F32, 300, 301, 301, 1, memory, offset, 0, NULL, NULL);
    OK(mat_add(&alias, alias, alias));
    OK(mat_device_wait_stream(device, other));
    OK(mat_add(&x.m, x.m, x.m));

    mat_device *guest = open_twin();
    OK(mat_device_set_stream(guest, own));
    OK(mat_device_get_stream(&other, guest));
    CHECK(other == own);
    alias = NEW(mat_wrap, guest, MAT_F32, 300, 301, 301, 1, memory, offset, 0, NULL, NULL);
    OK(mat_add(&alias, alias, alias));
    EXPECT(x.m, 300, 301, 16 * at(x, i, j));
}
