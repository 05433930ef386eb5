/* Compiles every skeleton and primitive with NVRTC, and in OpenCL's dialect with Clang. Neither needs a GPU. */
#include "common/types.h"

#include <criterion/criterion.h>
#include <mat/mat.h>
#include <stdio.h>
#include <string.h>

#define OK(call) cr_assert_eq(call, MAT_OK, "%s", mat_last_error())
#define NVIDIAS_OPENCL "offline:3"

static mat_device *open_offline(const char *name) {
    if (!HAS_CLANG && !strcmp(name, NVIDIAS_OPENCL)) cr_skip_test("Clang is missing");
    mat_device *device;
    OK(mat_device_open(&device, name));
    OK(mat_device_set_option(device, MAT_OPTION_HOST_FALLBACK, 0));
    return device;
}

static void run_offline(const char *name, void (*body)(mat_device *)) {
    mat_device *device = open_offline(name);
    body(device);
    mat_device_release(device);
}

#define DIALECT_TEST(name)                                                    \
    static void name(mat_device *device);                                     \
    Test(generator, name) { run_offline("offline", name); }                   \
    Test(generator, name##_for_opencl) { run_offline(NVIDIAS_OPENCL, name); } \
    static void name(mat_device *device)

static mat_stats stats_of(const mat_device *device) {
    mat_stats stats = {sizeof stats};
    OK(mat_device_get_stats(&stats, device));
    return stats;
}

/* Applies `text` to a rows x cols matrix `x` and a second one `y`, which may be stored transposed. */
static mat_status apply(mat_device *device, const char *text, mat_dtype dtype, int64_t rows, int64_t cols,
                        bool transposed) {
    mat_fn *fn;
    mat_matrix *x, *stored, *y, *results[MAT_MAX_OUTPUTS] = {0};
    OK(mat_fn_parse(&fn, text));
    OK(mat_empty(&x, device, dtype, rows, cols));
    OK(mat_empty(&stored, device, dtype, transposed ? cols : rows, transposed ? rows : cols));
    OK(transposed ? mat_view_transpose(&y, stored) : mat_view_step(&y, stored, 1, 1));
    mat_status status = mat_map(results, mat_fn_output_count(fn), (const mat_matrix *[]){x, y}, 2, fn);
    for (int i = 0; i < MAT_MAX_OUTPUTS; i++) mat_release(results[i]);
    mat_release(x);
    mat_release(y);
    mat_release(stored);
    mat_fn_release(fn);
    return status;
}

#define ARITHMETIC                                                                                                     \
    "x, y -> x + y - x * y, x // y % y ** x, sign(-abs(x)), minimum(x, maximum(y, 1)), (x < y) | (x <= 2) ^ (x == y) " \
    "& ~(x != 3), fmod(x, y) + fmin(x, y) + fmax(x, y) + reciprocal(x), "

DIALECT_TEST(compiles_every_primitive_and_cast) {
    const char *on_integers = ARITHMETIC "~(x << y >> 1) & y | x ^ 5, gcd(x, y) + lcm(x, y), f16(x), bf16(x), f64(x)";
    const char *on_floats = ARITHMETIC
        "exp(x) + expm1(x) + log(x) + log1p(x) + log2(x) + sin(x) + cos(x) + tan(x) + arcsin(x) + arccos(x) +"
        "arctan(x) + arctan2(x, y) + sinh(x) + cosh(x) + tanh(x) + erf(x) + sqrt(x) / floor(x) + ceil(x) + "
        "round(x),"
        "trunc(x) + exp2(x) + log10(x) + cbrt(x) + hypot(x, y) + arcsinh(x) + arccosh(x) + arctanh(x) +"
        "copysign(x, y) + nextafter(x, y),"
        "i8(x), u32(x), i64(x), u64(x), bool(x), f16(x), bf16(x), where(x, row(x), col(x))";
    int64_t count = 0;
    for (mat_dtype dtype = 1; dtype_valid(dtype); dtype++) {
        if (dtype == MAT_BOOL) continue;
        count++;
        OK(apply(device, dtype_is_float(dtype) ? on_floats : on_integers, dtype, 3, 5, false));
    }
    cr_assert_eq(stats_of(device).launches, count);
}

DIALECT_TEST(compiles_every_skeleton) {
    static const struct {
        const char *text;
        mat_dtype dtype;
        int64_t rows, cols;
        bool transposed;
    } cases[] = {
        {"x, y -> x + y", MAT_F32, 1024, 1024, true},
        {"x, y -> x + y", MAT_U8, 3, 4096, true},
        {"x, y -> x + y", MAT_F16, 4096, 3, true},
        {"x, y -> x + y", MAT_F32, 1 << 20, 1 << 12, false},
        {"x, y -> softmax(x)", MAT_F32, 100, 10, false},
        {"x, y -> layer_norm(x, 1e-5) * y", MAT_BF16, 100, 8192, false},
        {"x, y -> log_softmax(x)", MAT_F64, 100, 100001, false},
        {"x, y -> argmax(x, 1), sum(y, 1)", MAT_I16, 2, 1 << 22, false},
        {"x, y -> argmin(x, 0), prod(y, 0), any(x, 0)", MAT_F32, 1 << 16, 1000, false},
        {"x, y -> argmax(x), norm(x - y)", MAT_F64, 1001, 1001, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        OK(apply(device, cases[i].text, cases[i].dtype, cases[i].rows, cases[i].cols, cases[i].transposed));
    cr_assert_eq(stats_of(device).launches, sizeof cases / sizeof *cases);
}

/* Applies `text` to `x` of the given shape, stored with its axes in reverse order, and a dense `y`. No axes merge. */
static void apply_to_stack(mat_device *device, const char *text, const int64_t *shape, int32_t rank) {
    int64_t reversed[MAT_MAX_RANK];
    mat_axis axes[MAT_MAX_RANK];
    for (int32_t k = 0; k < rank; k++) {
        axes[k] = rank - 1 - k;
        reversed[k] = shape[axes[k]];
    }
    mat_fn *fn;
    mat_matrix *stored, *x, *y, *result = NULL;
    OK(mat_fn_parse(&fn, text));
    OK(mat_empty_nd(&stored, device, MAT_F32, reversed, rank));
    OK(mat_view_permute(&x, stored, axes, rank));
    OK(mat_empty_nd(&y, device, MAT_F32, shape, rank));
    OK(mat_map(&result, 1, (const mat_matrix *[]){x, y}, 2, fn));
    mat_matrix *all[] = {stored, x, y, result};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) mat_release(all[i]);
    mat_fn_release(fn);
}

Test(generator, a_batch_is_one_launch_in_every_skeleton) {
    static const struct {
        const char *text;
        int32_t rank;
        int64_t shape[MAT_MAX_RANK];
    } cases[] = {
        {"x, y -> x + y", 3, {4, 100000, 4}},
        {"x, y -> x + y", 3, {32, 1000, 32}},
        {"x, y -> x + y", 3, {1 << 11, 1 << 11, 1 << 11}},
        {"x, y -> x + y", 8, {2, 3, 2, 3, 2, 3, 2, 3}},
        {"x, y -> softmax(x) * y", 3, {50, 60, 10}},
        {"x, y -> sum(x * y, axis=1)", 3, {1000, 1000, 3}},
        {"x, y -> sum(y, axis=(0, 2))", 3, {4, 100000, 4}},
    };
    mat_device *device = open_offline("offline");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        apply_to_stack(device, cases[i].text, cases[i].shape, cases[i].rank);
        cr_assert_eq(stats_of(device).launches, (int64_t)i + 1, "case %zu", i);
    }
    int64_t compiles = stats_of(device).compiles;
    apply_to_stack(device, "x, y -> x + y", (int64_t[]){3, 2, 5, 2, 4, 2, 3}, 7);
    cr_assert_eq(stats_of(device).compiles, compiles, "ranks 7 and 8 do not share a kernel");
    mat_device_release(device);
}

Test(generator, a_batch_that_the_parameters_cannot_hold_goes_in_pieces) {
    mat_device *device = open_offline("offline:1");
    apply_to_stack(device, "x, y -> x + y", (int64_t[]){2, 2, 2, 2, 2, 2, 2, 2}, 8);
    /* Four of the batch's six axes fit. */
    cr_assert_eq(stats_of(device).launches, 4);
    mat_device_release(device);
}

Test(generator, compiles_the_longest_expression) {
    static char text[MAT_MAX_EXPRESSION_LENGTH] = "x, y -> x";
    for (int i = 0, length = (int)strlen(text); i < MAT_MAX_EXPRESSION_NODES / 2 - 2; i++)
        length += sprintf(text + length, "+%d", i);
    mat_device *device = open_offline("offline");
    OK(apply(device, text, MAT_F32, 3, 70, false));
    mat_device_release(device);
}

DIALECT_TEST(compiles_the_routines_and_random_numbers) {
    mat_matrix *generator, *x, *order, *noise, *y = NULL;
    OK(mat_random_generator(&generator, device, 1));
    OK(mat_random_integers(&x, generator, MAT_I64, 8, 8, 0, 9));
    OK(mat_random_permutation(&order, generator, 8));
    OK(mat_random_normal(&noise, generator, MAT_F32, 8, 8, 0, 1));
    OK(mat_take(&y, x, order, 0));
    OK(mat_matmul(&y, x, x));
    OK(mat_cumsum(&y, x, 1));
    OK(mat_scatter_add(y, order, x, 0));
    OK(mat_convolve2d(&y, x, x, MAT_WINDOW_SAME));
    mat_matrix *all[] = {generator, x, order, noise, y};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) mat_release(all[i]);
}

DIALECT_TEST(compiles_the_works_and_long_scatters) {
    mat_matrix *x, *indices, *table, *tiny, *stack, *running = NULL, *squares = NULL, *halves = NULL;
    OK(mat_empty(&x, device, MAT_F32, 100000, 1));
    OK(mat_empty(&indices, device, MAT_I64, 100000, 1));
    OK(mat_empty(&table, device, MAT_F32, 1000, 1));
    OK(mat_empty_nd(&tiny, device, MAT_F32, (int64_t[]){1000, 4, 4}, 3));
    OK(mat_empty_nd(&stack, device, MAT_BF16, (int64_t[]){3, 50, 50}, 3));
    OK(mat_cumprod(&running, x, 0));
    OK(mat_scatter_add(table, indices, x, 0));
    OK(mat_matmul(&squares, tiny, tiny));
    OK(mat_matmul(&halves, stack, stack));
    mat_matrix *all[] = {x, indices, table, tiny, stack, running, squares, halves};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) mat_release(all[i]);
}

DIALECT_TEST(compiles_the_products_of_quantised_weights) {
    for (int k = 0; k < 2; k++) {
        mat_matrix *x, *w, *y = NULL;
        mat_packed *packed;
        OK(mat_empty(&x, device, k ? MAT_F32 : MAT_BF16, 2, 256));
        OK(mat_empty(&w, device, MAT_BF16, 256, 64));
        OK(mat_pack(&packed, w, 4, 32, MAT_PACK_ROUND_INPUTS));
        int64_t launches = stats_of(device).launches;
        OK(mat_linear_packed(&y, x, packed, NULL, MAT_ACTIVATION_GELU));
        cr_assert_eq(stats_of(device).launches, launches + 1);
        mat_matrix *all[] = {x, w, y};
        for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) mat_release(all[i]);
        mat_packed_release(packed);
    }
}

Test(generator, compiles_a_large_layer_of_f32_as_one_launch) {
    mat_device *device = open_offline("offline");
    mat_matrix *x, *w, *bias, *y = NULL;
    OK(mat_empty(&x, device, MAT_F32, 1024, 1024));
    OK(mat_empty(&w, device, MAT_F32, 1024, 1024));
    OK(mat_empty(&bias, device, MAT_F32, 1, 1024));
    OK(mat_linear(&y, x, w, bias, MAT_ACTIVATION_GELU));
    cr_assert_eq(stats_of(device).launches, 1);
    mat_matrix *all[] = {x, w, bias, y};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) mat_release(all[i]);
    mat_device_release(device);
}

DIALECT_TEST(compiles_the_steps_of_large_factorisations) {
    mat_matrix *a, *inverse = NULL, *info = NULL;
    OK(mat_empty(&a, device, MAT_F64, 40, 40));
    OK(mat_linalg_inv(&inverse, &info, a));
    mat_release(a);
    mat_release(inverse);
    mat_release(info);
}

Test(generator, compiles_attention_for_each_engine) {
    static const struct {
        const char *device;
        mat_dtype dtype;
        int64_t queries;
        bool trains;
    } cases[] = {
        {"offline", MAT_BF16, 64, true},   {"offline", MAT_F32, 64, false},      {"offline", MAT_F32, 1, false},
        {"offline:2", MAT_F16, 64, false}, {NVIDIAS_OPENCL, MAT_BF16, 64, true}, {NVIDIAS_OPENCL, MAT_F32, 1, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mat_device *device = open_offline(cases[i].device);
        mat_matrix *q, *k, *out = NULL;
        OK(mat_empty(&q, device, cases[i].dtype, cases[i].queries, 32));
        OK(mat_empty(&k, device, cases[i].dtype, 2000, 32));
        OK(cases[i].trains ? mat_attention_grad(&out, NULL, NULL, NULL, q, k, k, q, NULL)
                           : mat_attention(&out, q, k, k, NULL));
        cr_assert_eq(stats_of(device).launches, 1 + cases[i].trains, "case %zu", i);
        mat_release(q);
        mat_release(k);
        mat_release(out);
        mat_device_release(device);
    }
}

/* The first is compiled for its very shape, and the second for any. */
DIALECT_TEST(compiles_small_solvers) {
    mat_matrix *stack, *one, *results[5] = {NULL};
    OK(mat_empty_nd(&stack, device, MAT_F32, (int64_t[]){1000, 4, 4}, 3));
    OK(mat_empty(&one, device, MAT_F64, 20, 20));
    OK(mat_linalg_svd(&results[0], &results[1], NULL, &results[2], stack, false));
    OK(mat_linalg_solve(&results[3], &results[4], one, one));
    cr_assert_eq(stats_of(device).launches, 2);
    for (int i = 0; i < 5; i++) mat_release(results[i]);
    mat_release(stack);
    mat_release(one);
}

DIALECT_TEST(compiles_selections_and_searches) {
    mat_matrix *x, *sorted = NULL, *best = NULL, *places = NULL;
    OK(mat_empty(&x, device, MAT_F64, 1, 100000));
    OK(mat_top_k(&best, NULL, x, 10, 1, MAT_DESCENDING));
    OK(mat_sort(&sorted, best, 1, MAT_ASCENDING));
    OK(mat_searchsorted(&places, sorted, x, MAT_LEFT));
    mat_matrix *all[] = {x, best, sorted, places};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) mat_release(all[i]);
}

static void record_sort_and_sums(mat_matrix *x) {
    mat_matrix *made[4] = {NULL};
    OK(mat_graph_begin(mat_device_of(x)));
    OK(mat_sort(&made[0], x, 1, MAT_ASCENDING));
    OK(mat_exp(&made[1], made[0]));
    OK(mat_cumsum(&made[2], made[1], 1));
    OK(mat_sum(&made[3], made[2], 0));
    OK(mat_add(&x, x, made[3]));
    for (int i = 0; i < 4; i++) mat_release(made[i]);
}

/* Clang's device has no disk cache, so each kernel counts. */
Test(generator, compiles_all_of_a_graph_when_its_recording_ends) {
    int64_t compiles[2];
    for (int i = 0; i < 2; i++) {
        mat_device *device = open_offline(NVIDIAS_OPENCL);
        mat_matrix *x;
        mat_graph *graph;
        OK(mat_device_set_option(device, MAT_OPTION_THREADS, i ? 4 : 1));
        OK(mat_empty(&x, device, MAT_F32, 30, 50));
        record_sort_and_sums(x);
        OK(mat_graph_abandon(device));
        record_sort_and_sums(x);
        cr_assert_eq(stats_of(device).compiles, 0);
        OK(mat_graph_end(&graph, device));
        compiles[i] = stats_of(device).compiles;
        OK(mat_graph_launch(graph));
        cr_assert_eq(stats_of(device).compiles, compiles[i]);
        mat_graph_release(graph);
        mat_release(x);
        mat_device_release(device);
    }
    cr_assert_geq(compiles[0], 4);
    cr_assert_eq(compiles[1], compiles[0]);
}

Test(generator, a_new_size_of_one_layout_compiles_nothing) {
    mat_device *device = open_offline("offline");
    OK(apply(device, "x, y -> x * y + 2", MAT_F32, 16, 16, false));
    int64_t compiles = stats_of(device).compiles;
    OK(apply(device, "x, y -> x * y + 2", MAT_F32, 1001, 777, false));
    cr_assert_eq(stats_of(device).compiles, compiles);
    mat_device_release(device);
}

Test(generator, declines_f64_where_the_device_lacks_it) {
    mat_device *device = open_offline("offline:1");
    OK(apply(device, "x, y -> gelu(x) * 0.1 + mean(y, 1)", MAT_F32, 4, 4, false));
    cr_assert_eq(apply(device, "x, y -> x + y", MAT_F64, 4, 4, false), MAT_ERR_UNSUPPORTED);
    OK(mat_device_set_option(device, MAT_OPTION_HOST_FALLBACK, 1));
    OK(apply(device, "x, y -> x + y", MAT_F64, 4, 4, false));
    cr_assert_eq(stats_of(device).host_fallbacks, 1);
    mat_device_release(device);
}
