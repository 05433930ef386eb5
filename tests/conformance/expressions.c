/* `mat_map` and its short forms, over every shape of kernel. */
#include "support/samples.h"

/* Single, odd, tall, wide, and large enough for several tiles and threads. */
static const int64_t shapes[][2] = {{1, 1}, {37, 53}, {5003, 3}, {3, 5003}, {1, 1031}, {1031, 1}, {512, 640}};

/* Runs `check` on each shape and layout, or on a selection where kernels are dear. */
static void sweep(void (*check)(sample x)) {
    EACH(s, COUNT_OF(shapes))
        EACH(how, LAYOUT_COUNT) {
            bool odd = s == 1, large = s == COUNT_OF(shapes) - 1, vector = shapes[s][0] == 1 || shapes[s][1] == 1;
            if (thorough() ? large && how > TRANSPOSED : vector || how > (odd ? TRANSPOSED : DENSE)) continue;
            trace("%" PRId64 "x%" PRId64 ", layout %d", shapes[s][0], shapes[s][1], (int)how);
            int mark = kept_count();
            check(typed(MAT_F32, shapes[s][0], shapes[s][1], how));
            drop_since(mark, NULL);
        }
}

static void check_broadcast(sample x) {
    sample row = floats(1, x.cols), col = floats(x.rows, 1), out = typed(MAT_F32, x.rows, x.cols, x.layout);
    mat_fn *fn = parsed("x, row, col, k -> x * row + col - k");
    EXPECT(NEW(mat_map, 1, LIST(x.m, row.m, col.m, real(3)), fn), x.rows, x.cols,
           at(x, i, j) * at(row, i, j) + at(col, i, j) - 3);
    OK(mat_map(&out.m, 1, LIST(x.m, row.m, col.m, real(4)), fn));
    EXPECT(out.m, x.rows, x.cols, at(x, i, j) * at(row, i, j) + at(col, i, j) - 4);
    EXPECT_MARGINS(out);
}

TEST(expressions, broadcast_over_every_shape) { sweep(check_broadcast); }

TEST(expressions, compare_nan_as_unordered_where_the_sign_is_known) {
    mat_matrix *x = GIVEN(MAT_F32, 1, 2, NAN, -3).m;
    EXPECT_VALUES(MAP("x -> i32(abs(x) >= 0) + (abs(x) > -1) + (-abs(x) <= 0) + (exp2(x) >= 0)", x), 1, 2, 0, 4);
    EXPECT_VALUES(MAP("x, y -> abs(x) >= -abs(y)", x, GIVEN(MAT_F32, 1, 2, 1, 1).m), 1, 2, 0, 1);
    EXPECT_VALUES(MAP("x -> fmax(abs(x), -1) + fmin(-abs(x), 2) * 2", x), 1, 2, 3, -3);
    EXPECT_VALUES(MAP("x -> i32(isnan(minimum(-1, abs(x)))) + isnan(maximum(1, -abs(x)))", x), 1, 2, 2, 0);
}

TEST(expressions, read_the_sign_of_a_half_nan) {
    const uint16_t nans[] = {0xfe00, 0x7e00};
    mat_matrix *x = NEW(mat_from_host, device, MAT_F16, 1, 2, nans);
    EXPECT_VALUES(MAP("x -> copysign(2, x) + signbit(x)", x), 1, 2, -1, 2);
}

static void check_transpose(sample x) { EXPECT(NEW(mat_transpose, x.m), x.cols, x.rows, at(x, j, i)); }

TEST(expressions, transpose_every_shape) { sweep(check_transpose); }

/* The first index of the largest of `count` values that lie `step` apart. */
static double first_largest(const double *values, int64_t count, int64_t step) {
    int64_t best = 0;
    EACH(k, count) best = values[k * step] > values[best * step] ? k : best;
    return (double)best;
}

static void check_reductions(sample x) {
    mat_matrix *out[6] = {0};
    OK(mat_map(out, 2, LIST(x.m), parsed("x -> sum(x, axis=0), argmax(x, axis=0)")));
    OK(mat_map(out + 2, 2, LIST(x.m), parsed("x -> sum(x, axis=1), argmax(x, axis=1)")));
    OK(mat_map(out + 4, 2, LIST(x.m), parsed("x -> sum(x), argmax(x)")));
    EACH(k, 6) keep(out[k]);
    EXPECT(out[0], 1, x.cols, SUM(k, x.rows, at(x, k, j)));
    EXPECT(out[1], 1, x.cols, first_largest(x.values + j, x.rows, x.cols));
    EXPECT(out[2], x.rows, 1, SUM(k, x.cols, at(x, i, k)));
    EXPECT(out[3], x.rows, 1, first_largest(x.values + i * x.cols, x.cols, 1));
    EXPECT(out[4], 1, 1, SUM(k, x.rows * x.cols, x.values[k]));
    EXPECT(out[5], 1, 1, first_largest(x.values, x.rows * x.cols, 1));
}

TEST(expressions, reduce_every_shape_along_every_axis) { sweep(check_reductions); }

static const char softmax[] = "x -> e = exp(x - max(x, axis=1)); e / sum(e, axis=1)";

static void check_softmax(sample x) {
    double *totals = keep_zeros((size_t)x.rows * sizeof *totals);
    EACH(i, x.rows) totals[i] = SUM(k, x.cols, exp(at(x, i, k)));
    sample got = read_back(MAP(softmax, x.m));
    EACH(i, x.rows)
        EACH(j, x.cols) CHECK(fabs(at(got, i, j) * totals[i] / exp(at(x, i, j)) - 1) < 4e-6);
    OK(mat_each_op(&x.m, x.m, parsed(softmax)));
    EXPECT_NEAR(x.m, x.rows, x.cols, 1e-6, at(got, i, j));
    EXPECT_MARGINS(x);
}

CORE_TEST(expressions, go_on_after_reducing_rows_of_any_length) {
    sweep(check_softmax);
    trace("rows too long for a cache");
    check_softmax(floats(2, 140001));
}

static int64_t launches(void) { return stats_of(device).launches + stats_of(device).host_fallbacks; }

TEST(expressions, are_one_launch_and_one_buffer) {
    mat_matrix *x = floats(37, 53).m, *out = floats(37, 53).m;
    int64_t before = launches(), peak = stats_of(device).bytes_peak;
    OK(mat_each_op(&out, x, parsed(softmax)));
    read_back(out); /* Reading is no launch. */
    EQUAL(launches() - before, 1);
    OK(mat_layer_norm(&out, x, NULL, NULL, 1e-5));
    EQUAL(launches() - before, 2);
    if (target_has_kernels()) EQUAL(stats_of(device).bytes_peak, peak);
}

CORE_TEST(expressions, mix_axes_types_and_results) {
    sample x = floats(37, 53), k = typed(MAT_I32, 37, 1, DENSE);
    mat_matrix *out[3] = {NULL, typed(MAT_F64, 1, 53, DENSE).m, NULL};
    mat_fn *fn = parsed("x, k -> d = x - max(x, axis=0); d * k - sum(d), min(d, axis=0), row(x) * 100 + col(x) > 1234");
    CHECK(mat_fn_input_count(fn) == 2 && mat_fn_output_count(fn) == 3 && !strncmp(mat_fn_text(fn), "x, k ->", 7));
    OK(mat_map(out, 3, LIST(x.m, k.m), fn));
    CHECK(mat_dtype_of(keep(out[0])) == MAT_F64 && mat_dtype_of(keep(out[2])) == MAT_BOOL);
#define CENTRED(i, j) (at(x, i, j) - LARGEST(n, 37, at(x, n, j)))
    double total = SUM(p, 37, SUM(q, 53, CENTRED(p, q)));
    EXPECT(out[0], 37, 53, CENTRED(i, j) * at(k, i, 0) - total);
    EXPECT(out[1], 1, 53, -LARGEST(p, 37, -CENTRED(p, j)));
    EXPECT(out[2], 37, 53, i * 100 + j > 1234);
#undef CENTRED
}

TEST(expressions, keep_every_bit_of_their_constants) {
    mat_matrix *which = GIVEN(MAT_F64, 1, 5, 0, 1, 2, 3, 4).m;
    const char *text =
        "k -> where(k == 0, 0.1, where(k == 1, 5e-324, where(k == 2, -inf, where(k == 3, nan, k * -0.0))))";
    mat_matrix *constants = MAP(text, which);
    EXPECT_VALUES(constants, 1, 5, 0.1, 5e-324, -INFINITY, NAN, 0);
    CHECK(signbit(read_back(constants).values[4]));
}

static mat_status subtract_spans(void *const *outputs, const void *const *inputs, int64_t count, void *payload) {
    (void)payload;
    EACH(k, count) ((float *)outputs[0])[k] = ((const float *)inputs[0])[k] - ((const float *)inputs[1])[k];
    return MAT_OK;
}

static mat_status negate_span(void *const *outputs, const void *const *inputs, int64_t count, void *payload) {
    (void)payload;
    EACH(k, count) ((float *)outputs[0])[k] = -((const float *)inputs[0])[k];
    return MAT_OK;
}

static float subtract(float a, float b) { return a - b; }
static float negate(float a) { return -a; }

static void check_short_forms(const mat_fn *unary, const mat_fn *binary) {
    enum { ROWS = 37, COLS = 53 };
    const struct {
        mat_status (*call)(mat_matrix **, const mat_matrix *, const mat_matrix *, const mat_fn *);
        sample partner;
    } forms[] = {{mat_scalar_apply, floats(1, 1)},
                 {mat_scalar_apply, read_back(real(5))},
                 {mat_row_op, floats(1, COLS)},
                 {mat_col_op, floats(ROWS, 1)}};
    EACH(k, COUNT_OF(forms)) {
        sample x = floats(ROWS, COLS), y = forms[k].partner;
        mat_matrix *same = x.m;
        EXPECT(NEW(forms[k].call, x.m, y.m, binary), ROWS, COLS, at(x, i, j) - at(y, i, j));
        EXPECT_SAMPLE(x.m, x);
        OK(forms[k].call(&same, x.m, y.m, binary));
        CHECK(same == x.m);
        EXPECT(x.m, ROWS, COLS, at(x, i, j) - at(y, i, j));
    }
    sample x = floats(ROWS, COLS);
    EXPECT(NEW(mat_each_op, x.m, unary), ROWS, COLS, -at(x, i, j));
    OK(mat_each_op(&x.m, x.m, unary));
    EXPECT(x.m, ROWS, COLS, -at(x, i, j));
}

CORE_TEST(short_forms, take_expressions) { check_short_forms(parsed("x -> -x"), parsed("x, y -> x - y")); }

TEST(short_forms, take_native_functions) {
    allow_fallback();
    check_short_forms(native("f32(f32)", AS_FUNCTION(negate)), native("f32(f32, f32)", AS_FUNCTION(subtract)));
}

TEST(short_forms, take_block_callbacks) {
    allow_fallback();
    check_short_forms(block("f32(f32)", negate_span, 0, NULL), block("f32(f32, f32)", subtract_spans, 0, NULL));
}
