/* One pool of workers for the process, started as they are first needed.
 *
 * A job is offered to as many workers as it wants, and part n is kept for thread n, whose cache may still hold it from
 * the job before. All then pull the other parts. The caller takes back the offers that are still open, so it never
 * waits for a worker to wake up. */
#include "cpu/cpu.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>

/* Long enough to bridge the gaps in a loop of calls, and short enough that an idle program soon costs nothing. */
enum { SPIN_NANOSECONDS = 100000 };

/* Each thread wakes this many more. */
enum { WAKE_FAN = 4 };

enum { IDLE, OFFERED, WORKING };

typedef struct {
    _Alignas(CACHE_LINE) atomic_int state;
    atomic_bool sleeps;
    sem_t bell;
} seat;

static seat seats[MOST_THREADS]; /* The first is the caller's. */

static struct {
    pthread_mutex_t busy;
    int32_t started; /* Threads, with the caller. */
    _Atomic int64_t latest_demand;
    _Alignas(CACHE_LINE) part_fn run;
    void *payload;
    int64_t count;
    int32_t threads;
    _Atomic int64_t next;
} pool;

static void seat_init(seat *s) {
    s->state = IDLE;
    s->sleeps = false;
    sem_init(&s->bell, 0, 0);
}

static void reset(void) {
    pool.busy = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pool.started = 1;
    seat_init(&seats[0]);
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

static bool spin_until(const seat *watched, int state) {
    if (watched->state == state) return true;
    for (int64_t deadline = nanoseconds() + SPIN_NANOSECONDS; nanoseconds() < deadline;) {
        if (watched->state == state) return true;
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
    }
    return false;
}

static void await(seat *own, const seat *watched, int state) {
    while (!spin_until(watched, state)) {
        own->sleeps = true;
        if (watched->state != state) sem_wait(&own->bell);
        own->sleeps = false;
    }
}

static void wake(seat *s) {
    if (s->sleeps && atomic_exchange(&s->sleeps, false)) sem_post(&s->bell);
}

static bool answer_offer(seat *s, int state) {
    return atomic_compare_exchange_strong(&s->state, &(int){OFFERED}, state);
}

static void take_part(int32_t thread) {
    for (int32_t i = WAKE_FAN * thread + 1; i <= WAKE_FAN * (thread + 1) && i < pool.threads; i++) wake(&seats[i]);
    for (int64_t part = thread; part < pool.count;
         part = atomic_fetch_add_explicit(&pool.next, 1, memory_order_relaxed))
        pool.run(pool.payload, part, thread);
}

static void *work(void *own_seat) {
    seat *own = own_seat;
    for (;;) {
        await(own, own, OFFERED);
        if (!answer_offer(own, WORKING)) continue;
        take_part((int32_t)(own - seats));
        own->state = IDLE;
        wake(&seats[0]);
    }
    return NULL;
}

/* Workers block every signal, which leaves those to the program's own threads. */
static void start_workers(int32_t threads) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (; pool.started < threads; pool.started++) {
        pthread_t thread;
        seat_init(&seats[pool.started]);
        if (pthread_create(&thread, NULL, work, &seats[pool.started])) break;
        pthread_setname_np(thread, "libmat");
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void pool_run(int32_t threads, int64_t count, part_fn run, void *payload) {
    threads = (int32_t)smaller(smaller(threads, count), MOST_THREADS);
    if (threads < 2 || pthread_mutex_trylock(&pool.busy)) {
        for (int64_t part = 0; part < count; part++) run(payload, part, 0);
        return;
    }
    if (pool.started < threads) start_workers(threads);
    pool.run = run;
    pool.payload = payload;
    pool.count = count;
    pool.next = pool.threads = threads = (int32_t)smaller(threads, pool.started);
    for (int32_t i = threads - 1; i > 0; i--) seats[i].state = OFFERED;
    take_part(0);
    for (int32_t i = threads - 1; i > 0; i--)
        if (answer_offer(&seats[i], IDLE)) run(payload, i, 0);
    for (int32_t i = 1; i < threads; i++) await(&seats[0], &seats[i], IDLE);
    pthread_mutex_unlock(&pool.busy);
}
