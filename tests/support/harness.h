/* What the Criterion suites share: the device under test, handles that release themselves, and checks of statuses. */
#ifndef MAT_TESTS_HARNESS_H
#define MAT_TESTS_HARNESS_H

#include "common/types.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <mat/mat.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The one that MAT_TEST_TARGET names, opened anew for each test. Where it has all kernels, it has no fallback. */
extern mat_device *device;

/* A test that fails if, once all that it kept is released, any buffer or heap memory is left over. */
#define TEST(suite, name)                                                   \
    static void suite##_##name##_body(void);                                \
    __attribute__((constructor)) static void suite##_##name##_enrol(void) { \
        enrol_test(#suite "/" #name, suite##_##name##_body);                \
    }                                                                       \
    Test(suite, name) { run_test(suite##_##name##_body); }                  \
    static void suite##_##name##_body(void)

void enrol_test(const char *name, void (*body)(void));
void run_test(void (*body)(void));
_Noreturn void skip_test(const char *reason);
_Noreturn void fail_test(const char *message);

const char *target(void);
bool target_is(const char *name);
bool target_is_host(void);
bool target_has_kernels(void);
bool target_is_released(void); /* A released plugin, which needs the fallback for what was added since. */
bool target_has_driver(void);
bool target_has_native_graphs(void);

/* Whether to run whole sweeps: not by default where each kernel must be compiled. */
bool thorough(void);
bool asked_to_be_thorough(void); /* For sweeps that are slow anywhere. */

/* Defines a test of the core, of the CPU or of many kernels. Where each must be compiled, it needs a thorough run. */
#define CORE_TEST(suite, name)                                                           \
    static void suite##_##name##_checks(void);                                           \
    TEST(suite, name) {                                                                  \
        if (!thorough()) skip_test("it compiles many kernels; set MAT_TEST_THOROUGH=1"); \
        suite##_##name##_checks();                                                       \
    }                                                                                    \
    static void suite##_##name##_checks(void)

/* Gives up after some ten seconds. */
#define WAIT_UNTIL(condition) \
    for (int tries = 0; tries < 10000 && !(condition); tries++) nanosleep(&(struct timespec){0, 1000000}, NULL)

/* Another opening of the target, and one of the CPU. Both are kept. */
mat_device *open_twin(void);
mat_device *open_cpu(void);

void allow_fallback(void);
mat_stats stats_of(const mat_device *d);

/* These hold something until the test ends or `drop_since` passes it, and return it. */
mat_matrix *keep(mat_matrix *x);
mat_fn *keep_fn(mat_fn *fn);
mat_graph *keep_graph(mat_graph *graph);
mat_device *keep_device(mat_device *d);
void *keep_zeros(size_t bytes);

/* A new folder that is kept likewise, and a kept path inside one. */
const char *keep_folder(void);
const char *path_in(const char *folder, const char *name);

int kept_count(void);

/* Releases what was kept since `kept_count` was `mark`, except for `spared`, which may be NULL and is returned. */
mat_matrix *drop_since(int mark, mat_matrix *spared);

typedef struct {
    const char *file;
    int line;
} place;

#define HERE ((place){__FILE__, __LINE__})
#define EACH_DTYPE(dtype) for (mat_dtype dtype = 1; dtype_valid(dtype); dtype++)

/* Says which case of a loop is running, for the message of any failure. */
void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

_Noreturn void fail_at(place at, const char *format, ...) __attribute__((format(printf, 2, 3)));
void check_status(place at, const char *call, mat_status status, mat_status wanted, const char *words);
void check_equal(place at, const char *what, int64_t value, int64_t wanted);

#define OK(...) check_status(HERE, #__VA_ARGS__, __VA_ARGS__, MAT_OK, "")

/* The call fails with `status` and a message that contains `words`. */
#define REFUSED(status, words, ...) check_status(HERE, #__VA_ARGS__, __VA_ARGS__, status, words)

#define EQUAL(value, wanted) check_equal(HERE, #value, (int64_t)(value), (int64_t)(wanted))
#define CHECK(...) ((__VA_ARGS__) ? (void)0 : fail_at(HERE, "%s is false", #__VA_ARGS__))

/* The new matrix that `function` gives through its first argument, kept. */
#define NEW(function, ...) NEW_NUMBERED(__COUNTER__, function, __VA_ARGS__)
#define NEW_NUMBERED(n, ...) NEW_NAMED(n, __VA_ARGS__)
#define NEW_NAMED(n, function, ...)                                                  \
    ({                                                                               \
        mat_matrix *made_##n = NULL;                                                 \
        check_status(HERE, #function, function(&made_##n, __VA_ARGS__), MAT_OK, ""); \
        keep(made_##n);                                                              \
    })

/* The two arguments for a list of operands. */
#define LIST(...) (const mat_matrix *const[]){__VA_ARGS__}, COUNT_OF(((const mat_matrix *const[]){__VA_ARGS__}))

#define MAP(expression, ...) NEW(mat_map, 1, LIST(__VA_ARGS__), parsed(expression))
#define AS_FUNCTION(function) ((void (*)(void))(function))

/* Kept handles. */
mat_fn *parsed(const char *expression);
mat_fn *native(const char *signature, void (*function)(void));
mat_fn *block(const char *signature, mat_block_cb callback, uint32_t flags, void *payload);
mat_matrix *real(double value);
mat_matrix *integer(int64_t value);
mat_graph *end_recording(void);

/* A destructor that counts its calls in the int at `payload`. */
void count_call(void *payload);

/* A `mat_host_cb` that doubles its first input. */
mat_status doubled(mat_matrix **result, mat_matrix *const *inputs, int32_t input_count, void *payload);

/* A number below `bound`, from a sequence that `seed_random` restarts. */
int64_t random_below(int64_t bound);
void seed_random(uint64_t seed);

#endif
