/* What the end of a recording fuses, folds, drops and shares. */
#include "support/samples.h"

static mat_graph_info launched(mat_graph *graph) {
    mat_graph_info info = {.size = sizeof info};
    OK(mat_graph_get_info(&info, graph));
    OK(mat_graph_launch(graph));
    return info;
}

TEST(optimiser, makes_one_launch_of_a_chain_of_twenty) {
    sample x = floats(37, 53), row = floats(1, 53);
    int mark = kept_count();
    OK(mat_graph_begin(device));
    mat_matrix *y = x.m;
    EACH(k, 5) y = NEW(mat_abs, NEW(mat_subtract, NEW(mat_add_row, NEW(mat_multiply, y, real(2)), row.m), integer(k)));
    drop_since(mark, y);
    mat_graph *graph = end_recording();
    mat_stats before = stats_of(device);
    mat_graph_info info = launched(graph);
    CHECK(info.recorded_nodes == 20 && info.recorded_launches == 20);
    EQUAL(info.recorded_bytes, sizeof(float) * 19 * 37 * 53);
    CHECK(info.nodes == 1 && info.launches == 1 && info.bytes == 0);
    EQUAL(stats_of(device).launches + stats_of(device).host_fallbacks, before.launches + before.host_fallbacks + 1);
    EACH(k, 5)
        EACH(i, 37)
            EACH(j, 53) x.values[i * 53 + j] = fabs(2 * at(x, i, j) + at(row, 0, j) - (double)k);
    EXPECT_SAMPLE(y, x);
}

TEST(optimiser, fuses_through_reductions_and_writes_in_place) {
    sample x = floats(37, 53);
    int mark = kept_count();
    OK(mat_graph_begin(device));
    mat_matrix *e = NEW(mat_subtract, x.m, NEW(mat_max, x.m, 1));
    OK(mat_exp(&e, e));
    OK(mat_divide(&x.m, e, NEW(mat_sum, e, 1)));
    drop_since(mark, NULL);
    mat_graph_info info = launched(end_recording());
    CHECK(info.launches == 1 && info.bytes == 0);
    EXPECT_NEAR(x.m, 37, 53, 1e-6, exp(at(x, i, j)) / SUM(k, 53, exp(at(x, i, k))));
}

TEST(optimiser, keeps_the_rounding_and_wrapping_of_what_it_fuses) {
    mat_matrix *x = GIVEN(MAT_F16, 1, 2, 2048, 8).m, *bytes = GIVEN(MAT_U8, 1, 2, 200, 3).m;
    int mark = kept_count();
    OK(mat_graph_begin(device));
    mat_matrix *rounded = NEW(mat_subtract, NEW(mat_add, x, real(0.5)), x);
    mat_matrix *y = drop_since(mark, NEW(mat_add, rounded, NEW(mat_add, bytes, bytes)));
    EQUAL(launched(end_recording()).launches, 1);
    EXPECT_VALUES(y, 1, 2, 144, 6.5);
}

TEST(optimiser, holds_at_most_three_activations_of_twenty_layers) {
    enum { BATCH = 12, WIDTH = 16, LAYERS = 20 };
    double shift[WIDTH * WIDTH] = {0};
    EACH(k, WIDTH) shift[k * WIDTH + (k + 1) % WIDTH] = 1;
    mat_matrix *weights = sample_of(device, MAT_F32, WIDTH, WIDTH, DENSE, shift).m;
    sample x = floats(BATCH, WIDTH), bias = floats(1, WIDTH);
    int mark = kept_count();
    OK(mat_graph_begin(device));
    mat_matrix *y = x.m;
    EACH(layer, LAYERS) y = NEW(mat_relu, NEW(mat_add_row, NEW(mat_matmul, y, weights), bias.m));
    drop_since(mark, y);
    mat_graph_info info = launched(end_recording());
    EQUAL(info.recorded_launches, 3 * LAYERS);
    CHECK(info.bytes <= (int64_t)sizeof(float) * 2 * BATCH * WIDTH); /* The result is the third. */
    CHECK(info.launches <= (int64_t)2 * LAYERS);
    if (target_is_host() || target_has_native_graphs()) EQUAL(info.launches, LAYERS);

    EACH(i, BATCH)
        EACH(j, WIDTH)
            EACH(layer, LAYERS) x.values[i * WIDTH + j] = fmax(at(x, i, j) + at(bias, 0, (j + layer + 1) % WIDTH), 0);
    EXPECT(y, BATCH, WIDTH, at(x, i, (j + WIDTH - LAYERS % WIDTH) % WIDTH));
}

/* `h + linear(x, w, bias)`, written in one of four ways. The last writes `h`. */
static mat_matrix *with_residual(int way, mat_matrix *h, const mat_matrix *x, const mat_matrix *w,
                                 const mat_matrix *bias) {
    if (way == 0) return NEW(mat_add, h, NEW(mat_linear, x, w, bias, MAT_ACTIVATION_NONE));
    if (way == 1) return NEW(mat_add, NEW(mat_add, NEW(mat_matmul, x, w), bias), h);
    mat_packed *packed;
    OK(mat_pack(&packed, w, 0, 0, 0));
    mat_matrix *product = way == 2 ? NEW(mat_linear_packed, x, packed, bias, MAT_ACTIVATION_NONE)
                                   : NEW(mat_linear, x, w, bias, MAT_ACTIVATION_NONE);
    mat_packed_release(packed);
    if (way == 2) return NEW(mat_add, product, h);
    OK(mat_add(&h, h, product));
    return h;
}

CORE_TEST(optimiser, folds_a_residual_into_its_product) {
    const int64_t sizes[][3] = {{1, 256, 272}, {2, 256, 272}, {8, 8, 16}, {40, 72, 48}};
    EACH(trial, 4 * COUNT_OF(sizes)) {
        const int64_t way = trial % 4, *size = sizes[trial / 4], rows = size[0], depth = size[1], cols = size[2];
        trace("way %d, %d rows", (int)way, (int)rows);
        sample x = floats(rows, depth), w = floats(cols, depth), bias = floats(1, cols), h = floats(rows, cols);
        int mark = kept_count();
        OK(mat_graph_begin(device));
        mat_matrix *y = with_residual((int)way, h.m, x.m, NEW(mat_view_transpose, w.m), bias.m);
        drop_since(mark, y == h.m ? NULL : y);
        mat_graph_info info = launched(end_recording());
        if (way != 2 && (target_is_host() || target_is("cuda"))) EQUAL(info.launches, 1);
        if (way == 2 && target_is_host()) CHECK(info.launches < info.recorded_launches);
        EXPECT(y, rows, cols, at(h, i, j) + at(bias, 0, j) + SUM(k, depth, at(x, i, k) * at(w, j, k)));
    }
}

CORE_TEST(optimiser, fuses_products_of_one_row_with_the_work_that_they_feed) {
    enum { DEPTH = 256, COLS = 24 };
    sample x = floats(1, DEPTH), gate = floats(COLS, DEPTH), up = floats(COLS, DEPTH), bias = floats(1, COLS);
    int mark = kept_count();
    OK(mat_graph_begin(device));
    mat_matrix *gated = NEW(mat_linear, x.m, NEW(mat_view_transpose, gate.m), bias.m, MAT_ACTIVATION_RELU);
    mat_matrix *raised = NEW(mat_view_transpose, NEW(mat_matmul, up.m, NEW(mat_view_transpose, x.m)));
    mat_matrix *y = drop_since(mark, NEW(mat_multiply, gated, NEW(mat_abs, raised)));
    mat_graph_info info = launched(end_recording());
    if (!target_is_host() && target_has_kernels()) EQUAL(info.launches, 1);
#define DOT(w) SUM(k, DEPTH, at(x, 0, k) * at(w, j, k))
    EXPECT(y, 1, COLS, fmax(DOT(gate) + at(bias, 0, j), 0) * fabs(DOT(up)));
#undef DOT
}

TEST(optimiser, folds_nothing_that_is_still_wanted) {
    sample x = floats(8, 8), bias = floats(1, 8);
    int mark = kept_count();
    OK(mat_graph_begin(device));
    mat_matrix *product = NEW(mat_matmul, x.m, x.m);
    OK(mat_relu(&x.m, NEW(mat_add_row, product, bias.m)));
    drop_since(mark, product);
    EQUAL(launched(end_recording()).launches, 2);
    EXPECT(product, 8, 8, SUM(k, 8, at(x, i, k) * at(x, k, j)));
    EXPECT(x.m, 8, 8, fmax(SUM(k, 8, at(x, i, k) * at(x, k, j)) + at(bias, 0, j), 0));
}

TEST(optimiser, lets_no_small_lasting_temporary_take_the_memory_of_large_passing_ones) {
    enum { SIDE = 64, ROUNDS = 12 };
    sample x = floats(SIDE, SIDE), row = floats(1, SIDE);
    mat_matrix *identity = NEW(mat_eye, device, MAT_F32, SIDE, SIDE, 0), *lasting[ROUNDS];
    int mark = kept_count();
    OK(mat_graph_begin(device));
    mat_matrix *line = row.m;
    EACH(k, ROUNDS) {
        mat_matrix *passing = NEW(mat_matmul, NEW(mat_add_row, NEW(mat_abs, x.m), line), identity);
        line = lasting[k] = NEW(mat_matmul, NEW(mat_min, passing, 0), identity);
    }
    mat_matrix *all = drop_since(mark, NEW(mat_concatenate, (const mat_matrix *const *)lasting, ROUNDS, 0));
    const int64_t large = sizeof(float) * SIDE * SIDE;
    CHECK(launched(end_recording()).bytes < 3 * large);
    double least[SIDE];
    EACH(j, SIDE) {
        least[j] = INFINITY;
        EACH(i, SIDE) least[j] = fmin(least[j], fabs(at(x, i, j)));
    }
    EXPECT(all, ROUNDS, SIDE, at(row, 0, j) + (double)(i + 1) * least[j]);
}

TEST(optimiser, drops_dead_work) {
    sample x = floats(8, 8), y = floats(8, 8);
    int mark = kept_count();
    OK(mat_graph_begin(device));
    NEW(mat_exp, NEW(mat_matmul, x.m, x.m));
    OK(mat_matmul(&y.m, x.m, x.m));
    mat_matrix *both[] = {NULL, y.m};
    OK(mat_map(both, 2, LIST(x.m), parsed("x -> sum(x, axis=0), x + x")));
    keep(both[0]);
    drop_since(mark, NULL);
    mat_graph_info info = launched(end_recording());
    CHECK(info.recorded_nodes == 4 && info.launches == 1 && info.bytes == 0);
    EXPECT(y.m, 8, 8, 2 * at(x, i, j));
}

TEST(optimiser, orders_long_graphs_with_independent_branches) {
    enum { BRANCHES = 5, STEPS = 60 };
    sample x = floats(BRANCHES, 8);
    mat_matrix *turn = NEW(mat_flip, NEW(mat_eye, device, MAT_F32, 8, 8, 0), 0), *lines[BRANCHES];
    int mark = kept_count();
    OK(mat_graph_begin(device));
    EACH(k, BRANCHES) lines[k] = NEW(mat_view_slice, x.m, k, 0, 1, 8);
    EACH(step, STEPS + 1)
        EACH(k, BRANCHES) lines[k] = NEW(mat_blas_gemm, lines[k], turn, real(step % 2 ? 0.5 : 2), NULL);
    OK(mat_concatenate(&x.m, (const mat_matrix *const *)lines, BRANCHES, 0));
    drop_since(mark, NULL);
    mat_graph_info info = launched(end_recording());
    CHECK(info.nodes > (int64_t)BRANCHES * STEPS && info.bytes <= (int64_t)sizeof(float) * 8 * 2 * BRANCHES);
    EXPECT(x.m, BRANCHES, 8, 2 * at(x, i, 7 - j));
}

TEST(optimiser, orders_every_writer_of_shared_memory_after_its_last_reader) {
    sample x = floats(4, 4), top = floats(2, 4), bottom = floats(2, 4);
    mat_matrix *out = floats(4, 4).m;
    int mark = kept_count();
    OK(mat_graph_begin(device));
    OK(mat_matmul(&top.m, top.m, NEW(mat_matmul, x.m, x.m)));
    OK(mat_matmul(&out, NEW(mat_concatenate, LIST(top.m, bottom.m), 0), x.m));
    drop_since(mark, NULL);
    launched(end_recording());
#define TOP(i, j) SUM(p, 4, SUM(q, 4, at(top, i, p) * at(x, p, q) * at(x, q, j)))
    EXPECT(out, 4, 4, SUM(k, 4, (i < 2 ? TOP(i, k) : at(bottom, i - 2, k)) * at(x, k, j)));
#undef TOP
}
