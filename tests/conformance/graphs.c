/* Recording, launching and owning graphs. */
#include "support/network.h"
#include "support/samples.h"

TEST(graphs, run_nothing_until_launched_and_read_inputs_anew) {
    sample x = floats(9, 7), total = floats(9, 7);
    mat_matrix *rate = GIVEN(MAT_F32, 1, 1, 2).m;
    OK(mat_graph_begin(device));
    sample constant = floats(9, 7);
    mat_matrix *y = NEW(mat_add, NEW(mat_multiply, x.m, rate), constant.m);
    OK(mat_add(&total.m, total.m, y));
    mat_graph *graph = end_recording();
    EXPECT(y, 9, 7, 0);
    EXPECT_SAMPLE(total.m, total);

    OK(mat_graph_launch(graph));
    OK(mat_assign(rate, integer(5)));
    OK(mat_graph_launch(graph));
    EXPECT(y, 9, 7, 5 * at(x, i, j) + at(constant, i, j));
    EXPECT(total.m, 9, 7, at(total, i, j) + 7 * at(x, i, j) + 2 * at(constant, i, j));
}

TEST(graphs, refuse_what_a_recording_cannot_do) {
    sample x = floats(2, 3);
    mat_device *cpu = open_cpu();
    mat_graph *graph = NULL;
    mat_matrix *out = NULL;
    REFUSED(MAT_ERR_STATE, "not recording", mat_graph_end(&graph, device));
    REFUSED(MAT_ERR_STATE, "not recording", mat_graph_abandon(device));
    OK(mat_graph_begin(device));
    mat_graph *empty = end_recording();
    OK(mat_graph_launch(empty));

    OK(mat_graph_begin(device));
    mat_matrix *y = NEW(mat_add, x.m, x.m);
    REFUSED(MAT_ERR_STATE, "already", mat_graph_begin(device));
    REFUSED(MAT_ERR_STATE, "recording", mat_to_host((float[6]){0}, 24, y));
    REFUSED(MAT_ERR_STATE, "recording", mat_to_host((float[6]){0}, 24, x.m));
    REFUSED(MAT_ERR_STATE, "recording", mat_device_synchronize(device));
    REFUSED(MAT_ERR_STATE, "recording", mat_graph_launch(empty));
    if (!target_is_host()) REFUSED(MAT_ERR_STATE, "recording", mat_to(&out, y, cpu));
    REFUSED(MAT_ERR_SHAPE, "2x3", mat_matmul(&out, y, y));
    sample elsewhere = sample_on(open_twin(), MAT_F32, 2, 3, DENSE);
    EXPECT(NEW(mat_add, elsewhere.m, elsewhere.m), 2, 3, 2 * at(elsewhere, i, j));
    OK(mat_graph_launch(end_recording()));
    EXPECT(y, 2, 3, 2 * at(x, i, j));
}

TEST(graphs, leave_the_device_usable_if_abandoned_or_refused) {
    sample x = floats(2, 3);
    mat_fn *fn = native("f32(f32)", AS_FUNCTION(fabsf));
    EACH(way, target_is_host() ? 3 : 4) {
        mat_graph *graph = NULL;
        OK(mat_graph_begin(device));
        OK(mat_add(&x.m, x.m, x.m));
        mat_matrix *y = NEW(mat_add, x.m, x.m);
        if (way == 0) OK(mat_graph_abandon(device));
        if (way == 1) REFUSED(MAT_ERR_ARGUMENT, "out is NULL", mat_graph_end(NULL, device));
        if (way == 2) REFUSED(MAT_ERR_ARGUMENT, "output 2", mat_graph_end_outputs(&graph, device, LIST(y, NULL)));
        if (way == 3) {
            OK(mat_each_op(&y, y, fn));
            OK(mat_device_set_option(device, MAT_OPTION_HOST_FALLBACK, 0));
            REFUSED(MAT_ERR_UNSUPPORTED, "forbidden", mat_graph_end(&graph, device));
        }
        CHECK(!graph);
        EXPECT_SAMPLE(x.m, x);
        EXPECT(y, 2, 3, 0);
    }
}

TEST(graphs, take_named_outputs_from_callers_that_cannot_release) {
    sample x = floats(9, 7);
    OK(mat_graph_begin(device));
    mat_matrix *forgotten = NEW(mat_add, x.m, x.m), *exported = NEW(mat_add, forgotten, x.m);
    mat_matrix *y = NEW(mat_add, exported, x.m), *out = NULL;
    OK(mat_native_pointer(&(void *){NULL}, &(int64_t){0}, exported));
    mat_graph *graph = NULL;
    OK(mat_graph_end_outputs(&graph, device, LIST(NEW(mat_view_transpose, y), x.m)));
    OK(mat_graph_launch(keep_graph(graph)));
    EXPECT(y, 9, 7, 4 * at(x, i, j));
    EXPECT(exported, 9, 7, 3 * at(x, i, j));
    REFUSED(MAT_ERR_STATE, "not kept", mat_add(&out, x.m, forgotten));
    REFUSED(MAT_ERR_STATE, "not kept", mat_copy(&forgotten, x.m));
    REFUSED(MAT_ERR_STATE, "not kept", mat_to(&out, forgotten, open_cpu()));
}

TEST(graphs, upload_compute_and_download) {
    mat_device *cpu = open_cpu();
    sample weights = floats(6, 4), strided = sample_on(cpu, MAT_F32, 5, 1, STEPPED);
    mat_matrix *batch = NEW(mat_pinned, device, MAT_F32, 5, 6), *answer = NEW(mat_pinned, device, MAT_F32, 5, 4);
    int mark = kept_count();
    OK(mat_graph_begin(device));
    mat_matrix *x = NEW(mat_empty, device, MAT_F32, 5, 6);
    OK(mat_transfer(x, batch));
    mat_matrix *y = NEW(mat_matmul, x, weights.m);
    OK(mat_transfer(answer, y));
    OK(mat_transfer(strided.m, NEW(mat_view_slice, y, 0, 2, 5, 1)));
    drop_since(mark, NULL);
    mat_graph *graph = end_recording();

    EACH(launch, 3) {
        sample input = sample_on(cpu, MAT_F32, 5, 6, DENSE);
        OK(mat_copy(&batch, input.m));
        OK(mat_graph_launch(graph));
        OK(mat_assign(batch, integer(0)));
        EXPECT(answer, 5, 4, SUM(k, 6, at(input, i, k) * at(weights, k, j)));
        EXPECT(strided.m, 5, 1, SUM(k, 6, at(input, i, k) * at(weights, k, 2)));
    }
    EXPECT_MARGINS(strided);
}

TEST(graphs, draw_fresh_random_numbers_and_report_bad_indices) {
    mat_matrix *generator = NEW(mat_random_generator, device, 7), *same = NEW(mat_random_generator, device, 7);
    mat_matrix *pick = GIVEN(MAT_I32, 1, 4, 0, 1, 2, 3).m;
    int mark = kept_count();
    OK(mat_graph_begin(device));
    NEW(mat_random_uniform, generator, MAT_F32, 9, 7, 0, 1); /* Dead, but it still advances the generator. */
    mat_matrix *drawn = NEW(mat_random_uniform, generator, MAT_F32, 9, 7, 0, 1);
    mat_matrix *taken = drop_since(mark, NEW(mat_take, drawn, pick, 0));
    mat_graph *graph = end_recording();
    EACH(launch, 3) {
        NEW(mat_random_uniform, same, MAT_F32, 9, 7, 0, 1);
        sample eager = read_back(NEW(mat_random_uniform, same, MAT_F32, 9, 7, 0, 1));
        OK(mat_graph_launch(graph));
        EXPECT(taken, 4, 7, at(eager, i, j));
    }
    OK(mat_assign(pick, integer(9)));
    OK(mat_graph_launch(graph));
    REFUSED(MAT_ERR_EARLIER_INDEX, "out of range", mat_device_synchronize(device));
    EXPECT(taken, 4, 7, 0);
}

TEST(graphs, train_as_eager_calls_do_without_allocating_or_compiling) {
    network eager, replayed;
    OK(network_create(&eager, device));
    OK(network_create(&replayed, device));
    OK(mat_graph_begin(device));
    OK(network_step(&replayed));
    mat_graph *graph = end_recording();
    OK(mat_device_trim(device));
    mat_stats before = stats_of(device);
    EACH(step, 30) OK(mat_graph_launch(graph));
    EQUAL(stats_of(device).allocations, before.allocations);
    EQUAL(stats_of(device).compiles, before.compiles);
    if (target_has_native_graphs()) EQUAL(stats_of(device).launches - before.launches, 30);

    OK(network_step(&eager));
    double first_loss = item(eager.loss);
    EACH(step, 29) OK(network_step(&eager));
    CHECK(item(eager.loss) < first_loss / 4);
    sample weights = read_back(eager.w1);
    EXPECT_NEAR(replayed.w1, weights.rows, weights.cols, 1e-4, at(weights, i, j));
    EXPECT_NEAR(replayed.loss, 1, 1, 1e-4, item(eager.loss));
    network_release(&eager);
    network_release(&replayed);
}

static float triple(float x, void *payload) {
    (void)payload;
    return 3 * x;
}

TEST(graphs, own_all_that_they_use) {
    allow_fallback();
    sample wanted = floats(20, 20);
    mat_matrix *out = floats(20, 20).m;
    mat_graph *graphs[2] = {0};
    int destroyed = 0, mark = kept_count();
    EACH(k, 2) {
        mat_fn *fn = NULL;
        OK(mat_fn_native_payload(&fn, "f32(f32)", AS_FUNCTION(triple), count_call, &destroyed));
        mat_matrix *x = NEW(mat_copy, wanted.m);
        OK(mat_graph_begin(device));
        OK(mat_matmul(&out, NEW(mat_each_op, NEW(mat_matmul, x, x), keep_fn(fn)), x));
        drop_since(mark, NULL);
        OK(mat_graph_end(&graphs[k], device));
    }
    EQUAL(destroyed, 0);
    OK(mat_graph_launch(graphs[0]));
    mat_graph_release(mat_graph_retain(graphs[1]));
    mat_graph_release(graphs[0]);
    EQUAL(destroyed, 1);
    mat_matrix *bystanders[8];
    EACH(k, 8) bystanders[k] = NEW(mat_full, device, MAT_F32, 20, 20, real(NAN));
    OK(mat_device_trim(device));
    OK(mat_assign(out, integer(0)));
    OK(mat_graph_launch(graphs[1]));
    mat_graph_release(graphs[1]);
    EXPECT(out, 20, 20, 3 * SUM(p, 20, SUM(q, 20, at(wanted, i, p) * at(wanted, p, q) * at(wanted, q, j))));
    EACH(k, 8) EXPECT(bystanders[k], 20, 20, NAN);
    EQUAL(destroyed, 2);
}

TEST(graphs, draw_their_branches_in_dot) {
    mat_matrix *x = floats(4, 4).m;
    OK(mat_graph_begin(device));
    mat_matrix *left = NEW(mat_matmul, x, x), *right = NEW(mat_cumsum, x, 1);
    NEW(mat_matmul, left, right);
    const char *text = NULL;
    OK(mat_graph_dot(&text, end_recording()));
    CHECK(!strncmp(text, "digraph", 7) && strstr(text, "n0 [label=\"matmul\\n4x4 f32") && strstr(text, "cumsum"));
    CHECK(strstr(text, "n0 -> n2;") && strstr(text, "n1 -> n2;") && !strstr(text, "n0 -> n1"));
    CHECK(!strcmp(text + strlen(text) - 2, "}\n"));
}
