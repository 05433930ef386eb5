/* What a call costs from C, beside the least that the same work can cost: a direct call to CBLAS, a plain loop, or
 * the launch of an empty kernel. */
#include <cblas.h>
#include <dlfcn.h>
#include <mat/mat.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    mat_device *device;
    mat_matrix *x, *y, *out;
    mat_fn *fn;
    int side;
    float *values, *expected;
    float (*function)(float);
    int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
                  void **);
    void *kernel, *stream;
} bench;

static void check(int failed) {
    if (!failed) return;
    fprintf(stderr, "a call failed or gave a wrong result: %s\n", mat_last_error());
    exit(1);
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double batch(bench *b, void (*work)(bench *), long count) {
    double start = seconds();
    for (long i = 0; i < count; i++) work(b);
    check(mat_device_synchronize(b->device));
    return (seconds() - start) / (double)count;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Nanoseconds for each of two kinds of work: the median of nine batches of some 20 ms, taken in turns. */
static void race(double *medians, bench *b, void (*const *work)(bench *)) {
    enum { ROUNDS = 9, LARGE = 256 };
    double times[2][ROUNDS];
    long counts[2] = {1, 1};
    for (int k = 0; k < 2; k++) {
        work[k](b);
        while (batch(b, work[k], counts[k]) * (double)counts[k] < 0.02) counts[k] *= 2;
    }
    for (int i = 0; i < 2 * ROUNDS; i++) {
        if (b->side > LARGE) usleep(100000); /* Lets the other side's threads fall asleep. */
        times[i % 2][i / 2] = batch(b, work[i % 2], counts[i % 2]);
    }
    for (int k = 0; k < 2; k++) {
        qsort(times[k], ROUNDS, sizeof(double), ascending);
        medians[k] = 1e9 * times[k][ROUNDS / 2];
    }
}

static void add(bench *b) { check(mat_add(&b->out, b->x, b->y)); }
static void multiply(bench *b) { check(mat_matmul(&b->out, b->x, b->y)); }
static void map_native(bench *b) { check(mat_each_op(&b->out, b->x, b->fn)); }
static void launch_empty(bench *b) { check(b->launch(b->kernel, 1, 1, 1, 32, 1, 1, 0, b->stream, NULL, NULL)); }

static void add_plainly(bench *b) {
    for (int i = 0; i < b->side * b->side; i++) b->expected[i] = b->values[i] + b->values[i + 16];
}

static void multiply_plainly(bench *b) {
    int n = b->side;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, b->values, n, b->values + 16, n, 0, b->expected,
                n);
}

static void map_plainly(bench *b) {
    float (*function)(float) = b->function, *results = b->expected;
    const float *values = b->values;
    for (int i = 0, count = b->side * b->side; i < count; i++) results[i] = function(values[i]);
}

static float halve(float x) { return 0.5F * x; }

/* Times `ours`, which must agree with `plain`, beside `rival`. */
static void compare(bench *b, const char *name, int side, void (*ours)(bench *), void (*plain)(bench *),
                    void (*rival)(bench *)) {
    size_t count = (size_t)side * (size_t)side;
    b->side = side;
    b->values = aligned_alloc(64, (3 * count + 16) * sizeof(float));
    check(!b->values);
    b->expected = b->values + count + 16;
    for (size_t i = 0; i < count + 16; i++) b->values[i] = (float)(i * 2654435761U % 1000) / 1000;
    check(mat_from_host(&b->x, b->device, MAT_F32, side, side, b->values));
    check(mat_from_host(&b->y, b->device, MAT_F32, side, side, b->values + 16));
    b->out = NULL;

    double times[2];
    race(times, b, (void (*[])(bench *)){ours, rival});
    float *got = b->expected + count;
    plain(b);
    check(mat_to_host(got, count * sizeof *got, b->out));
    for (size_t i = 0; i < count; i++) check(!(fabsf(got[i] - b->expected[i]) <= 1e-4F * b->expected[i]));
    printf("%-34s %4d %14.0f %14.0f %14.2f\n", name, side, times[0], times[1], times[1] / times[0]);
    mat_release(b->x);
    mat_release(b->y);
    mat_release(b->out);
    free(b->values);
}

static void load_empty_kernel(bench *b) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY), *context, *module;
    int (*retain)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain"),
                           (*enter)(void *) = dlsym(driver, "cuCtxSetCurrent");
    int (*load)(void **, const void *) = dlsym(driver, "cuModuleLoadData");
    int (*find)(void **, void *, const char *) = dlsym(driver, "cuModuleGetFunction");
    b->launch = dlsym(driver, "cuLaunchKernel");
    check(retain(&context, 0) || enter(context) || mat_device_get_stream(&b->stream, b->device) ||
          load(&module, ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry empty() { ret; }") ||
          find(&b->kernel, module, "empty"));
}

int main(int argc, char **argv) {
    bench b = {0};
    check(mat_device_open(&b.device, argc > 1 ? argv[1] : "auto"));
    printf("%-34s %4s %14s %14s %14s\n", "nanoseconds", "side", "libmat", "baseline", "their / ours");
    if (!strcmp(mat_device_name(b.device), "cuda")) {
        load_empty_kernel(&b);
        compare(&b, "add, beside an empty kernel", 16, add, add_plainly, launch_empty);
    } else {
        compare(&b, "add, beside a plain loop", 16, add, add_plainly, add_plainly);
    }
    if (!strcmp(mat_device_name(b.device), "cpu")) {
        const int sides[] = {4, 8, 16, 24, 32, 1024, 2048};
        for (size_t i = 0; i < sizeof sides / sizeof *sides; i++)
            compare(&b, "matmul, beside CBLAS", sides[i], multiply, multiply_plainly, multiply_plainly);
        for (int i = 0; i < 2; i++) {
            b.function = i ? fabsf : halve;
            check(mat_fn_native(&b.fn, "f32(f32)", (void (*)(void))b.function));
            compare(&b, i ? "libm's fabsf, beside a loop" : "own function, beside a loop", 1024, map_native,
                    map_plainly, map_plainly);
            mat_fn_release(b.fn);
        }
    }
    mat_device_release(b.device);
    return 0;
}
