/* How the CPU's pool deals parts to threads, with more of those than most machines have. */
#include "cpu/cpu.h"
#include "support/samples.h"

enum { THREADS = 9, MOST_PARTS = 100 };

machine_facts machine = {.threads = THREADS};

typedef void runner(int32_t threads, int64_t count, part_fn run, void *payload);

typedef struct {
    atomic_int runs[MOST_PARTS], busy[THREADS], clashes, done;
    int32_t threads[MOST_PARTS];
    int64_t count, held; /* Part `held` ends only after all the others. */
} ledger;

static void note_part(void *payload, int64_t part, int32_t thread) {
    ledger *l = payload;
    l->clashes += l->busy[thread]++;
    l->threads[part] = thread;
    l->runs[part]++;
    if (part == l->held) WAIT_UNTIL(l->done >= l->count - 1);
    l->done++;
    l->busy[thread]--;
}

static void expect_each_once(runner *run, int32_t threads, int64_t count) {
    ledger l = {.count = count, .held = -1};
    run(threads, count, note_part, &l);
    EQUAL(l.clashes, 0);
    EQUAL(l.threads[0], 0);
    EACH(part, MOST_PARTS) {
        EQUAL(l.runs[part], part < count);
        CHECK(l.threads[part] < threads);
    }
}

TEST(pool, runs_each_part_once_and_the_first_on_the_caller) {
    for (int32_t threads = 1; threads <= THREADS; threads++)
        EACH(count, MOST_PARTS) {
            expect_each_once(pool_run, threads, count);
            expect_each_once(pool_run_in_order, threads, count);
        }
}

TEST(pool, takes_over_the_stretch_of_a_thread_that_is_held_up) {
    ledger l = {.count = MOST_PARTS, .held = 0};
    pool_run(THREADS, l.count, note_part, &l);
    for (int64_t part = 1; part < l.count; part++) CHECK(l.threads[part] != 0);
}

typedef struct {
    atomic_int arrived;
    int64_t firsts[THREADS]; /* From 1. */
} meeting;

static void meet(void *payload, int64_t part, int32_t thread) {
    meeting *m = payload;
    if (m->firsts[thread]) return;
    m->firsts[thread] = part + 1;
    m->arrived++;
    WAIT_UNTIL(m->arrived >= THREADS);
}

TEST(pool, starts_threads_a_stretch_apart_unless_order_is_asked_for) {
    enum { STRETCH = 7 };
    meeting apart = {0}, in_order = {0};
    pool_run(THREADS, (int64_t)THREADS * STRETCH, meet, &apart);
    pool_run_in_order(THREADS, (int64_t)THREADS * STRETCH, meet, &in_order);
    EACH(thread, THREADS) {
        EQUAL(apart.firsts[thread] - 1, thread * STRETCH);
        EQUAL(in_order.firsts[thread] - 1, thread);
    }
}
