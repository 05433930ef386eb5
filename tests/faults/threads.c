/* Eight threads share a device, functions, inputs and a graph. This is the suite for ThreadSanitizer. */
#include "faults/catalogue.h"

#include <pthread.h>
#include <time.h>

enum { THREADS = 8, ROUNDS = 25, ROWS = 24, COLS = 40 };

typedef struct {
    mat_status (*round)(int64_t thread);
    int64_t index;
    mat_status status;
    char message[512];
} worker;

static void *run_rounds(void *payload) {
    worker *w = payload;
    EACH(k, ROUNDS)
        if (w->status == MAT_OK) w->status = w->round(w->index);
    snprintf(w->message, sizeof w->message, "%s", mat_last_error());
    return NULL;
}

static void on_all_threads(mat_status (*round)(int64_t thread)) {
    pthread_t threads[THREADS];
    worker workers[THREADS];
    EACH(k, THREADS) {
        workers[k] = (worker){round, k, MAT_OK};
        EQUAL(pthread_create(&threads[k], NULL, run_rounds, &workers[k]), 0);
    }
    EACH(k, THREADS) pthread_join(threads[k], NULL);
    EACH(k, THREADS) OK(mat_set_error(workers[k].status, workers[k].message));
}

static sample x;
static mat_matrix *tally, *large;
static mat_fn *expression, *closure, *threaded;
static mat_graph *graph;

static mat_status expect_multiple(const mat_matrix *y, double factor) {
    float values[ROWS * COLS];
    mat_status status = mat_to_host(values, sizeof values, y);
    EACH(k, ROWS * COLS)
        if (values[k] != factor * fabs(x.values[k])) THEN(mat_set_error(MAT_ERR_STATE, "a value is wrong"));
    return status;
}

static mat_status mixed_round(int64_t thread) {
    mat_matrix *k = NULL, *y = NULL, *view = NULL, *pinned = NULL, *bad = NULL;
    mat_status status = mat_scalar_i64(&k, thread);
    THEN(mat_view_slice(&view, x.m, 0, 0, ROWS, COLS));
    THEN(mat_scalar_apply(&y, view, k, expression));
    THEN(mat_each_op(&y, y, closure));
    THEN(mat_on_host(&y, LIST(y), doubled, NULL, NULL));
    THEN(mat_pinned(&pinned, device, MAT_F32, ROWS, COLS));
    THEN(mat_transfer(pinned, y));
    THEN(mat_add(&pinned, pinned, pinned));
    THEN(expect_multiple(pinned, 4 * (double)thread));
    THEN(mat_add(&tally, tally, k));
    if (thread == 0) THEN(mat_device_trim(device));
    if (thread == 1) THEN(mat_device_get_stats(&(mat_stats){.size = sizeof(mat_stats)}, device));
    if (thread == 2 && !target_is("arena")) THEN(mat_device_set_option(device, MAT_OPTION_THREADS, 2));

    char own[32];
    snprintf(own, sizeof own, "axis %d ", 10 + (int)thread);
    if (status == MAT_OK && (!mat_sum(&bad, y, 10 + (int)thread) || !strstr(mat_last_error(), own)))
        status = MAT_ERR_STATE;
    mat_matrix *all[] = {k, y, view, pinned};
    EACH(i, COUNT_OF(all)) mat_release(all[i]);
    return status;
}

TEST(threads, share_a_device_functions_and_inputs) {
    allow_fallback();
    x = floats(ROWS, COLS);
    tally = GIVEN(MAT_I32, 1, 1, 0).m;
    expression = parsed("x, k -> x * k + (max(x, axis=1) > 100)");
    closure = native("f32(f32)", AS_FUNCTION(fabsf));
    on_all_threads(mixed_round);
    EQUAL(item(tally), ROUNDS * THREADS * (THREADS - 1) / 2);
}

static mat_status launch_round(int64_t thread) {
    mat_status status = mat_graph_launch(graph);
    if (thread % 2) THEN(mat_graph_dot(&(const char *){NULL}, graph));
    return status;
}

TEST(threads, launch_one_graph) {
    allow_fallback();
    tally = GIVEN(MAT_I32, 1, 1, 0).m;
    OK(mat_graph_begin(device));
    OK(mat_each_op(&tally, NEW(mat_subtract, integer(-1), tally), native("i32(i32)", AS_FUNCTION(abs))));
    graph = end_recording();
    on_all_threads(launch_round);
    EQUAL(item(tally), ROUNDS * THREADS);
}

static mat_status record_round(int64_t thread) {
    (void)thread;
    return mat_add(&tally, tally, x.m);
}

TEST(threads, add_to_one_recording) {
    x = GIVEN(MAT_I32, 1, 1, 3);
    tally = GIVEN(MAT_I32, 1, 1, 0).m;
    OK(mat_graph_begin(device));
    on_all_threads(record_round);
    graph = end_recording();
    EQUAL(item(tally), 0);
    OK(mat_graph_launch(graph));
    EQUAL(item(tally), 3 * ROUNDS * THREADS);
}

static mat_status increment(void *const *outputs, const void *const *inputs, int64_t count, void *payload) {
    (void)payload;
    EACH(k, count) ((float *)outputs[0])[k] = ((const float *)inputs[0])[k] + 1;
    return MAT_OK;
}

/* Each thread has a queue of its own, and all of them want the process's one pool. */
static mat_status pool_round(int64_t thread) {
    static _Thread_local int round;
    if (round++ % 8 != thread) return MAT_OK;
    mat_device *own = NULL;
    mat_matrix *y = NULL, *total = NULL;
    double value = 0;
    mat_status status = mat_device_open(&own, "cpu");
    THEN(mat_device_set_option(own, MAT_OPTION_THREADS, 3));
    THEN(mat_to(&y, large, own));
    THEN(mat_exp(&y, y));
    THEN(mat_each_op(&y, y, threaded));
    THEN(mat_sum(&total, y, MAT_AXIS_ALL));
    THEN(mat_item(&value, MAT_F64, total));
    if (value != 2.0 * (double)mat_cols(large)) THEN(mat_set_error(MAT_ERR_STATE, "the sum is wrong"));
    mat_release(y);
    mat_release(total);
    mat_device_release(own);
    return status;
}

TEST(threads, open_devices_and_share_the_pool) {
    large = NEW(mat_zeros, device, MAT_F32, 1, 1 << 19);
    threaded = block("f32(f32)", increment, MAT_BLOCK_THREADS, NULL);
    on_all_threads(pool_round);
}

/* A call on a device of its own, whose threads are counted and then wait until `released`. */
typedef struct {
    mat_matrix *x;
    mat_fn *fn;
    atomic_int arrived;
    mat_status status;
} held_call;

static atomic_bool released;

static mat_status hold(void *const *outputs, const void *const *inputs, int64_t count, void *payload) {
    if (!released) ((held_call *)payload)->arrived++;
    while (!released) nanosleep(&(struct timespec){0, 1000000}, NULL);
    return increment(outputs, inputs, count, NULL);
}

static void *make_held_call(void *payload) {
    held_call *call = payload;
    call->status = mat_each_op(&call->x, call->x, call->fn);
    return NULL;
}

TEST(threads, give_a_second_device_workers_while_the_first_has_some) {
    held_call calls[2] = {0};
    pthread_t threads[2];
    const int wanted[] = {2, 3}, served = 2; /* The pool may stop growing at what the second would need alone. */
    released = false;
    EACH(k, 2) {
        mat_device *own = open_cpu();
        OK(mat_device_set_option(own, MAT_OPTION_THREADS, wanted[k]));
        calls[k].x = NEW(mat_zeros, own, MAT_F32, 1, 1 << 20);
        calls[k].fn = block("f32(f32)", hold, MAT_BLOCK_THREADS, &calls[k]);
        EQUAL(pthread_create(&threads[k], NULL, make_held_call, &calls[k]), 0);
        WAIT_UNTIL(calls[k].arrived >= served);
    }
    released = true;
    EACH(k, 2) pthread_join(threads[k], NULL);
    EACH(k, 2) {
        OK(calls[k].status);
        CHECK(calls[k].arrived >= served);
    }
}

static mat_status expect_true(bool condition, const char *what) {
    return condition ? MAT_OK : mat_set_error(MAT_ERR_STATE, what);
}

/* Each thread's number in the order of its calls. */
static int64_t next_turn(int64_t thread) {
    static _Thread_local int64_t round;
    return thread * ROUNDS + round++;
}

static props common;
static uint64_t *digests;
static int64_t call_count;

static mat_status catalogue_round(int64_t thread) {
    const int64_t index = next_turn(thread) % call_count;
    uint64_t digest = 0;
    mat_status status = run_digested(&digest, &catalogue[index], &common);
    if (thread == 0) THEN(mat_device_trim(device));
    return THEN(expect_true(digest == digests[index], catalogue[index].name));
}

/* The side is past that of the small solvers, so the large ones' workspace is used too. */
TEST(threads, make_every_call_on_one_device_while_it_is_profiled) {
    if (!target_is_host()) skip_test("it is about the CPU");
    common = props_of_side(MAT_F32, 34, false);
    for (call_count = 0; catalogue[call_count].name;) call_count++;
    digests = keep_zeros((size_t)call_count * sizeof *digests);
    EACH(k, call_count) OK(run_digested(&digests[k], &catalogue[k], &common));
    mat_profile *profile = NULL;
    OK(mat_profile_begin(device));
    on_all_threads(catalogue_round);
    OK(mat_profile_end(&profile, device));
    CHECK(mat_profile_count(profile) >= (int64_t)THREADS * ROUNDS);
    mat_profile_release(profile);
    props_release(&common);
}

static mat_packed *identity;
static mat_safetensors *file;
static mat_profile *finished;
static mat_tape *kept_tape;
static mat_matrix *square, *integer_one;
static mat_device *devices[THREADS];

/* Each has a device of its own beside the common one, so that no one lock orders them. */
static mat_status reading_round(int64_t thread) {
    mat_matrix *loaded = NULL, *y = NULL, *gradient = NULL;
    mat_optimiser *optimiser = NULL;
    mat_packed *weights = mat_packed_retain(identity);
    const char *text = "";
    mat_status status = (thread % 2 ? mat_profile_table : mat_profile_trace)(&text, finished);
    THEN(expect_true(strstr(text, "multiply"), "the profile lacks an event"));
    THEN(mat_safetensors_load(&loaded, devices[thread], MAT_DTYPE_AUTO, file, "x"));
    THEN(mat_linear_packed(&y, loaded, weights, NULL, MAT_ACTIVATION_NONE));
    THEN(mat_to(&gradient, y, devices[thread]));
    THEN(mat_tape_vjp(&gradient, 1, kept_tape, (const mat_matrix *[]){square}, LIST(integer_one), MAT_TAPE_KEEP));
    THEN(mat_optimiser_sgd(&optimiser, &y, 1, 2, 0.5, 0));
    THEN(mat_optimiser_step(optimiser, LIST(gradient)));
    THEN(mat_abs(&y, y));
    THEN(expect_multiple(y, 3));
    mat_matrix *all[] = {loaded, y, gradient};
    EACH(k, COUNT_OF(all)) mat_release(all[k]);
    mat_optimiser_release(optimiser);
    mat_packed_release(weights);
    return status;
}

TEST(threads, share_packed_weights_a_file_a_profile_and_a_kept_tape) {
    if (!target_is_host()) skip_test("it is about the CPU");
    const char *path = path_in(keep_folder(), "x.safetensors");
    mat_matrix *watched;
    x = floats(ROWS, COLS);
    integer_one = integer(1);
    EACH(k, THREADS) devices[k] = open_cpu();
    OK(mat_pack(&identity, NEW(mat_eye, device, MAT_F32, COLS, COLS, 0), 0, 0, 0));
    OK(mat_safetensors_save(path, &(const char *){"x"}, LIST(x.m), NULL, NULL, 0));
    OK(mat_safetensors_open(&file, path));
    OK(mat_tape_begin(&kept_tape, &watched, &x.m, 1));
    OK(mat_profile_begin(device));
    square = NEW(mat_multiply, keep(watched), watched);
    OK(mat_profile_end(&finished, device));
    on_all_threads(reading_round);
    mat_tape_release(kept_tape);
    mat_profile_release(finished);
    mat_safetensors_release(file);
    mat_packed_release(identity);
}

static mat_matrix *followed, *terms[THREADS];

/* Each adds to a tape that all share, and meanwhile takes a gradient of its own of the same matrix. */
static mat_status taped_round(int64_t thread) {
    mat_tape *own = NULL;
    mat_matrix *watched = NULL, *loss = NULL, *gradient = NULL;
    mat_status status = mat_tape_begin(&own, &watched, &x.m, 1);
    THEN(mat_add(&terms[thread], terms[thread], followed));
    THEN(mat_blas_dot(&loss, watched, watched));
    THEN(mat_tape_gradients(&gradient, 1, own, loss));
    THEN(mat_abs(&gradient, gradient));
    THEN(expect_multiple(gradient, 2));
    mat_matrix *all[] = {watched, loss, gradient};
    EACH(k, COUNT_OF(all)) mat_release(all[k]);
    mat_tape_release(own);
    return status;
}

CORE_TEST(threads, share_one_tape_and_have_their_own) {
    mat_tape *shared;
    mat_matrix *gradient = NULL;
    x = floats(ROWS, COLS);
    EACH(k, THREADS) terms[k] = floats(ROWS, COLS).m;
    OK(mat_tape_begin(&shared, &followed, &x.m, 1));
    keep(followed);
    on_all_threads(taped_round);
    mat_matrix *joined = NEW(mat_concatenate, (const mat_matrix *const *)terms, THREADS, 0);
    OK(mat_tape_gradients(&gradient, 1, shared, NEW(mat_sum, joined, MAT_AXIS_ALL)));
    mat_tape_release(shared);
    EXPECT(keep(gradient), ROWS, COLS, THREADS * ROUNDS);
}

static mat_scope *common_scope;

static mat_status scoped_round(int64_t thread) {
    mat_scope *s;
    mat_scope_begin(&s, common_scope);
    mat_matrix *k = MAT_NEW(common_scope, mat_scalar_i64, thread), *y = MAT_NEW(s, mat_abs, x.m);
    MAT_TRY(s, expect_multiple(MAT_NEW(s, mat_multiply, y, k), (double)thread));
    mat_scope_own_matrix(common_scope, MAT_NEW(s, mat_scalar_f64, 1));
    mat_release(k);
    return mat_scope_end(s);
}

/* Whoever is first, the status and the message are one thread's. */
static mat_status failing_round(int64_t thread) {
    mat_status own = (mat_status)(-1 - thread);
    mat_status first = mat_scope_check(common_scope, mat_set_error(own, mat_status_name(own)));
    return strcmp(mat_scope_message(common_scope), mat_status_name(first)) ? MAT_ERR_STATE : MAT_OK;
}

CORE_TEST(threads, share_one_scope_and_have_their_own) {
    x = floats(ROWS, COLS);
    OK(mat_scope_begin(&common_scope, NULL));
    on_all_threads(scoped_round);
    on_all_threads(failing_round);
    CHECK(mat_scope_end(common_scope) != MAT_OK);
}
