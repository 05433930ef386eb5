/* The Fortran BLAS on top of libmat, which Netlib's testers load as their libblas.so.3.
 *
 * Each argument's whole array, padding included, goes to the device that MAT_NETLIB_DEVICE names and comes back after
 * the call, so the testers also see stray writes. On exit, each routine's calls and launches go to standard error. */
#include <mat/mat.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

typedef struct tally {
    const char *name;
    int64_t calls, launches;
    struct tally *next;
} tally;

typedef struct {
    void *host;
    mat_matrix *whole;
} array;

static mat_device *device;
static tally *tallies;

/* The call in progress. */
static struct {
    mat_dtype dtype;
    bool row_major;
    mat_matrix *handles[24];
    array arrays[3];
    int handle_count, array_count;
    int64_t launches; /* The device's, after the latest upload. */
    tally *tally;
} current;

static void must(mat_status status) {
    if (status == MAT_OK) return;
    fprintf(stderr, "%s: %s\n", current.tally ? current.tally->name : "shim", mat_last_error());
    exit(1);
}

static void report(void) {
    for (const tally *t = tallies; t; t = t->next)
        fprintf(stderr, "libmat %s %lld %lld\n", t->name, (long long)t->calls, (long long)t->launches);
}

static void open_device(void) {
    static char arena[16 << 20];
    const char *name = getenv("MAT_NETLIB_DEVICE");
    if (name && !strcmp(name, "arena")) {
        must(mat_device_open_arena(&device, arena, sizeof arena, NULL, NULL));
    } else if (mat_device_open(&device, name) != MAT_OK) {
        fprintf(stderr, "%s\n", mat_last_error());
        exit(SKIPPED);
    }
    must(mat_device_set_option(device, MAT_OPTION_HOST_FALLBACK, 0));
    atexit(report);
}

static void begin(tally *t, mat_dtype dtype) {
    if (!device) open_device();
    if (!t->calls++) {
        t->next = tallies;
        tallies = t;
    }
    current.tally = t;
    current.dtype = dtype;
    /* Fortran is column-major and libmat's users mostly are not, so half of the calls turn their arrays. The choice is
     * scrambled to keep out of step with the testers' loops. */
    current.row_major = !getenv("MAT_NETLIB_COLUMN_MAJOR") && (uint64_t)t->calls * 0x9e3779b97f4a7c15U >> 63;
}

static int64_t launches(void) {
    mat_stats stats = {.size = sizeof stats};
    must(mat_device_get_stats(&stats, device));
    return stats.launches;
}

/* A place for a handle that lasts until the end of the call. */
static mat_matrix **slot(void) {
    current.handles[current.handle_count] = NULL;
    return &current.handles[current.handle_count++];
}

#define MAKE(constructor, ...)                \
    __extension__({                           \
        mat_matrix **made = slot();           \
        must(constructor(made, __VA_ARGS__)); \
        *made;                                \
    })

/* Runs one of libmat's routines, and counts its launches but not those of the copies around it. */
#define RUN(routine, ...)                                         \
    do {                                                          \
        must(mat_blas_##routine(__VA_ARGS__));                    \
        current.tally->launches += launches() - current.launches; \
    } while (0)

/* Transposes a dense array on the host, so that no kernel is compiled for it. */
static void turn(void *elements, int64_t rows, int64_t cols) {
    size_t size = mat_dtype_size(current.dtype), bytes = size * (size_t)(rows * cols);
    char *copy = memcpy(malloc(bytes + 1), elements, bytes);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++)
            memcpy((char *)elements + size * (size_t)(j * rows + i), copy + size * (size_t)(i * cols + j), size);
    free(copy);
}

/* The `rows` x `cols` array that is dense and row-major at `host`. */
static mat_matrix *upload(void *host, int64_t rows, int64_t cols) {
    bool turned = current.row_major;
    if (turned) turn(host, rows, cols);
    mat_matrix *whole = MAKE(mat_from_host, device, current.dtype, turned ? cols : rows, turned ? rows : cols, host);
    current.arrays[current.array_count++] = (array){host, whole};
    current.launches = launches();
    return turned ? MAKE(mat_view_transpose, whole) : whole;
}

static void end(void) {
    while (current.array_count) {
        array a = current.arrays[--current.array_count];
        must(mat_to_host(a.host, SIZE_MAX, a.whole));
        if (current.row_major) turn(a.host, mat_rows(a.whole), mat_cols(a.whole));
    }
    while (current.handle_count) mat_release(current.handles[--current.handle_count]);
}

static bool is(const char *option, char letter) { return (*option & ~0x20) == letter; }
static mat_side side_of(const char *side) { return is(side, 'L') ? MAT_LEFT : MAT_RIGHT; }

/* libmat names the triangle of the view, and BLAS that of the array. */
static mat_uplo uplo_of(const char *uplo, const char *trans) {
    return is(uplo, 'L') == is(trans, 'N') ? MAT_LOWER : MAT_UPPER;
}

static mat_matrix *scalar(const void *value) { return MAKE(mat_scalar, current.dtype, value); }

static mat_matrix *vector(void *x, int n, int inc) {
    if (n <= 1) return upload(x, n == 1, 1);
    mat_matrix *whole = upload(x, 1 + (n - 1) * abs(inc), 1);
    return inc ? MAKE(mat_view_step, whole, inc, 1) : MAKE(mat_view_broadcast, whole, n, 1);
}

/* BLAS's op(A), which is `rows` x `cols`. */
static mat_matrix *matrix(void *a, int ld, const char *trans, int rows, int cols) {
    if (!is(trans, 'N')) return MAKE(mat_view_slice, upload(a, rows, ld), 0, 0, rows, cols);
    return MAKE(mat_view_transpose, matrix(a, ld, "T", cols, rows));
}

/* Runs a routine that writes into `target`, which its other arguments know as `out`. */
#define UPDATE(target, routine, ...)     \
    do {                                 \
        mat_matrix *out = target;        \
        RUN(routine, &out, __VA_ARGS__); \
        end();                           \
    } while (0)

/* The 1 x 1 result of a level 1 routine. */
#define RESULT(routine, ...)                   \
    __extension__({                            \
        mat_matrix **out = slot();             \
        double value;                          \
        RUN(routine, out, __VA_ARGS__);        \
        must(mat_item(&value, MAT_F64, *out)); \
        end();                                 \
        value;                                 \
    })

#define BEGIN(dtype)               \
    static tally own = {__func__}; \
    begin(&own, dtype)

#define JOIN(a, b, c) a##b##c
#define NAME(before, letter, name) JOIN(before, letter, name##_)

/* The testers link these too. libmat lacks them, so they do nothing, and the level 1 testers report that they fail. */
#define ABSENT(name) \
    void name(void) {}
ABSENT(sdsdot_)
ABSENT(dsdot_)

#define REAL float
#define DTYPE MAT_F32
#define LETTER s
#include "routines.h"

#define REAL double
#define DTYPE MAT_F64
#define LETTER d
#include "routines.h"
