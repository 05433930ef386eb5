/* The growth of arenas and graphs, and how all growth is counted. */
#include "growth.h"

_Thread_local int64_t steps;

void __sanitizer_cov_trace_pc(void) { steps++; } /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */

void expect_near_linear(int64_t (*job)(int count)) {
    int64_t few = job(FEW), many = job(MANY);
    cr_assert_gt(few, FEW);
    cr_assert_lt(many, few * MANY / FEW * 5 / 2, "%lld steps for %d, and %lld for %d", (long long)few, FEW,
                 (long long)many, MANY);
}

static mat_device *open_arena(void) {
    enum { BYTES = 64 << 20 };
    mat_device *arena;
    void *memory = malloc(BYTES);
    OK(mat_device_open_arena(&arena, memory, BYTES, free, memory));
    return arena;
}

static int64_t release_scattered(int count) {
    static mat_matrix *parts[MANY];
    mat_device *arena = open_arena();
    for (int i = 0; i < count; i++) OK(mat_empty(&parts[i], arena, MAT_F32, 2, 2));
    steps = 0;
    for (int i = 0; i < count; i++) mat_release(parts[i * 7919 % count]);
    int64_t taken = steps;
    mat_device_release(arena);
    return taken;
}

Test(growth, of_releasing_from_an_arena) { expect_near_linear(release_scattered); }

static int64_t allocate_past_holes(int count) {
    static mat_matrix *parts[MANY];
    mat_device *arena = open_arena();
    for (int i = 0; i < count; i++) OK(mat_empty(&parts[i], arena, MAT_F32, 2, 2));
    for (int i = 0; i < count; i += 2) mat_release(parts[i]);
    steps = 0;
    for (int i = 0; i < count; i += 2) OK(mat_empty(&parts[i], arena, MAT_F32, 32, 32));
    int64_t taken = steps;
    for (int i = 0; i < count; i++) mat_release(parts[i]);
    mat_device_release(arena);
    return taken;
}

Test(growth, of_allocating_in_an_arena) { expect_near_linear(allocate_past_holes); }

/* A forward pass whose results all stay alive until a backward pass uses them. */
static int64_t end_two_passes(mat_device *device, int count) {
    static mat_matrix *saved[MANY + 1];
    mat_matrix *weights, *back;
    mat_graph *graph;
    OK(mat_ones(&weights, device, MAT_F32, 4, 4));
    OK(mat_graph_begin(device));
    saved[0] = mat_retain(weights);
    for (int i = 1; i <= count; i++) {
        saved[i] = NULL;
        OK(mat_matmul(&saved[i], saved[i - 1], weights));
    }
    back = mat_retain(weights);
    for (int i = count; i >= 0; i--) {
        mat_matrix *next = NULL;
        OK(mat_matmul(&next, back, saved[i]));
        mat_release(saved[i]);
        mat_release(back);
        back = next;
    }
    steps = 0;
    OK(mat_graph_end(&graph, device));
    mat_graph_release(graph);
    int64_t taken = steps;
    mat_release(back);
    mat_release(weights);
    mat_device_release(device);
    return taken;
}

static int64_t end_on_the_cpu(int count) {
    mat_device *cpu;
    OK(mat_device_open(&cpu, "cpu"));
    return end_two_passes(cpu, count);
}

static int64_t end_in_an_arena(int count) { return end_two_passes(open_arena(), count); }

Test(growth, of_ending_a_recording) { expect_near_linear(end_on_the_cpu); }
Test(growth, of_ending_a_recording_in_an_arena) { expect_near_linear(end_in_an_arena); }

/* Layers of a model that decodes: each pass of the optimiser finds work in them. */
static int64_t end_layers(int count) {
    mat_device *cpu;
    mat_matrix *weights, *cache, *position, *x;
    mat_packed *packed;
    mat_graph *graph;
    OK(mat_device_open(&cpu, "cpu"));
    OK(mat_ones(&weights, cpu, MAT_F32, 4, 4));
    OK(mat_pack(&packed, weights, 8, 4, 0));
    OK(mat_zeros(&cache, cpu, MAT_F32, 2, 4));
    OK(mat_zeros(&position, cpu, MAT_I32, 1, 1));
    OK(mat_ones(&x, cpu, MAT_F32, 1, 4));
    OK(mat_graph_begin(cpu));
    for (int nodes = 0; nodes < count; nodes += 5) {
        mat_matrix *made[4] = {NULL};
        OK(mat_linear_packed(&made[0], x, packed, NULL, MAT_ACTIVATION_NONE));
        OK(mat_add(&made[1], made[0], x));
        OK(mat_index_set(cache, &(mat_index){MAT_INDEX_ARRAY, .array = position}, 1, made[1]));
        OK(mat_rms_norm(&made[2], made[1], NULL, 1e-3));
        OK(mat_silu(&made[3], made[2]));
        mat_release(x);
        x = made[3];
        for (int i = 0; i < 3; i++) mat_release(made[i]);
    }
    steps = 0;
    OK(mat_graph_end(&graph, cpu));
    int64_t taken = steps;
    mat_graph_release(graph);
    mat_packed_release(packed);
    mat_matrix *all[] = {weights, cache, position, x};
    for (size_t i = 0; i < sizeof all / sizeof(mat_matrix *); i++) mat_release(all[i]);
    mat_device_release(cpu);
    return taken;
}

Test(growth, of_fusing_layers) { expect_near_linear(end_layers); }

static int64_t multiply_lists(int count) {
    static mat_matrix *factors[MANY], *results[MANY];
    mat_device *cpu;
    OK(mat_device_open(&cpu, "cpu"));
    for (int i = 0; i < count; i++) {
        OK(mat_ones(&factors[i], cpu, MAT_F32, 2, 2));
        OK(mat_empty(&results[i], cpu, MAT_F32, 2, 2));
    }
    const mat_matrix *const *list = (const mat_matrix *const *)factors;
    steps = 0;
    OK(mat_blas_gemm_batched(results, list, list, count, NULL, NULL));
    int64_t taken = steps;
    for (int i = 0; i < count; i++) mat_release(factors[i]), mat_release(results[i]);
    mat_device_release(cpu);
    return taken;
}

Test(growth, of_multiplying_lists) { expect_near_linear(multiply_lists); }
