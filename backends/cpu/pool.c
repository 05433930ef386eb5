/* One pool of workers for the process, started as they are first needed.
 *
 * A job offers seats. A worker that takes one pulls parts until none are left. The caller pulls parts too, then
 * withdraws the empty seats, so it never waits for a worker to wake up. */
#include "cpu/cpu.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

/* Long enough to bridge the gaps in a loop of calls, and short enough that an idle program soon costs nothing. */
enum { SPIN_NANOSECONDS = 100000 };

/* `state` counts the seats on offer in units of SEAT, and below that the workers that sit. */
enum { SEAT = 1 << 16 };

static struct pool {
    pthread_mutex_t busy, lock;
    pthread_cond_t offered, finished;
    int32_t workers;
    atomic_int sleepers, state;
    atomic_bool caller_sleeps;
    part_fn run;
    void *payload;
    int64_t count;
    _Alignas(64) _Atomic int64_t next;
    _Alignas(64) _Atomic int64_t latest_demand;
} pool;

static void reset(void) {
    pool = (struct pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                         PTHREAD_COND_INITIALIZER};
}

__attribute__((constructor)) static void install(void) {
    reset();
    pthread_atfork(NULL, NULL, reset); /* A child has none of the workers. */
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

bool pool_in_demand(void) { return nanoseconds() - pool.latest_demand < SPIN_NANOSECONDS; }
void pool_note_demand(void) { atomic_store_explicit(&pool.latest_demand, nanoseconds(), memory_order_relaxed); }

static bool has_seats(void) { return pool.state >= SEAT; }
static bool is_vacant(void) { return pool.state == 0; }

static bool spin_until(bool (*condition)(void)) {
    if (condition()) return true;
    for (int64_t deadline = nanoseconds() + SPIN_NANOSECONDS; nanoseconds() < deadline;) {
        if (condition()) return true;
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
    }
    return false;
}

static void pull_parts(int32_t thread) {
    for (int64_t part; (part = atomic_fetch_add_explicit(&pool.next, 1, memory_order_relaxed)) < pool.count;)
        pool.run(pool.payload, part, thread);
}

static void *work(void *unused) {
    for (;;) {
        if (!spin_until(has_seats)) {
            pthread_mutex_lock(&pool.lock);
            pool.sleepers++;
            if (!has_seats()) pthread_cond_wait(&pool.offered, &pool.lock);
            pool.sleepers--;
            pthread_mutex_unlock(&pool.lock);
        }
        int state = pool.state;
        if (state < SEAT || !atomic_compare_exchange_strong(&pool.state, &state, state - SEAT + 1)) continue;
        pull_parts(state / SEAT);
        if (atomic_fetch_sub(&pool.state, 1) == 1 && pool.caller_sleeps) {
            pthread_mutex_lock(&pool.lock);
            pthread_cond_signal(&pool.finished);
            pthread_mutex_unlock(&pool.lock);
        }
    }
    return unused;
}

/* Workers block every signal, which leaves those to the program's own threads. */
static void start_workers(int32_t wanted) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (pthread_t thread; pool.workers < wanted && !pthread_create(&thread, NULL, work, NULL); pool.workers++) {
        pthread_setname_np(thread, "libmat");
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void offer(int32_t seats) {
    pool.state = seats * SEAT;
    if (!pool.sleepers) return;
    pthread_mutex_lock(&pool.lock);
    if (seats >= pool.workers)
        pthread_cond_broadcast(&pool.offered);
    else
        for (int32_t i = pool.workers - pool.sleepers; i < seats; i++) pthread_cond_signal(&pool.offered);
    pthread_mutex_unlock(&pool.lock);
}

static void await_workers(void) {
    atomic_fetch_and(&pool.state, SEAT - 1);
    if (spin_until(is_vacant)) return;
    pthread_mutex_lock(&pool.lock);
    pool.caller_sleeps = true;
    while (!is_vacant()) pthread_cond_wait(&pool.finished, &pool.lock);
    pool.caller_sleeps = false;
    pthread_mutex_unlock(&pool.lock);
}

void pool_run(int32_t threads, int64_t count, part_fn run, void *payload) {
    int32_t helpers = (int32_t)smaller(threads, count) - 1;
    if (helpers < 1 || pthread_mutex_trylock(&pool.busy)) {
        for (int64_t part = 0; part < count; part++) run(payload, part, 0);
        return;
    }
    if (pool.workers < helpers) start_workers(helpers);
    pool.run = run;
    pool.payload = payload;
    pool.count = count;
    pool.next = 0;
    offer(helpers);
    pull_parts(0);
    await_workers();
    pthread_mutex_unlock(&pool.busy);
}
