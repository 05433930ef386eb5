/* One pool of workers for the process, started as they are first needed.
 *
 * A caller hires idle workers for its team, and deals each thread a stretch of the parts. Neighbouring parts are read
 * ahead or share an operand, and that thread's cache may still hold them from the job before. A thread that has done
 * its own helps with the others'. The caller takes back the offers that are still open, so it never waits for a worker
 * to wake up. Several callers share the workers, and one that got too few tries again between its parts. */
#include "cpu/cpu.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>

/* Long enough to bridge the gaps in a loop of calls, and short enough that an idle program soon costs nothing. */
enum { SPIN_NANOSECONDS = 100000 };

/* For the rest of its team, a thread waits longer: their last parts may outlast a spin, and the next job follows. */
enum { LINGER_NANOSECONDS = 1000000 };

/* Each thread wakes this many more. */
enum { WAKE_FAN = 4 };

/* Workers run the program's own functions too, and musl would give them 128 KiB. */
enum { LEAST_STACK_BYTES = 2 << 20 };

/* A seat goes round these states. An offer that is taken back goes straight to DONE. */
enum { IDLE, HIRED, OFFERED, WORKING, DONE };

typedef struct {
    atomic_bool sleeps;
    sem_t rung;
} bell;

/* Its first part is kept for its own thread, and any may take those from `next` on. */
typedef struct {
    int64_t first, end;
    _Atomic int64_t next;
} stretch;

typedef struct team team;

typedef struct {
    _Alignas(CACHE_LINE) atomic_int state;
    int32_t thread; /* Its number in the team. */
    team *team;
    stretch parts;
    bell worker, caller; /* The caller's is here too, since its team may be gone by the time that it is rung. */
} seat;

struct team {
    part_fn run;
    void *payload;
    int32_t founders;            /* The threads that have a stretch. */
    bool has_spares;             /* There are more parts than founders. */
    uint8_t seats[MOST_THREADS]; /* By thread, but for the caller, which is thread 0. */
    _Alignas(CACHE_LINE) stretch callers_parts;
};

static seat seats[MOST_THREADS - 1];

static struct {
    pthread_mutex_t starting;
    _Atomic int32_t workers;
    _Alignas(CACHE_LINE) _Atomic int64_t latest_demand;
} pool;

static void reset(void) {
    pool.starting = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pool.workers = 0;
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

/* Whether the seat leaves that state soon. A thread that lingers gives way, in case its team lacks processors. */
static bool spin_while(const seat *watched, int state) {
    const int64_t start = nanoseconds(), patience = state == IDLE ? SPIN_NANOSECONDS : LINGER_NANOSECONDS;
    for (int64_t waited = 0; watched->state == state; waited = nanoseconds() - start) {
        if (waited > patience) return false;
        if (waited > SPIN_NANOSECONDS) sched_yield();
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
    }
    return true;
}

static void await(bell *own, const seat *watched, int state) {
    for (int seen; (seen = watched->state) != state;) {
        if (spin_while(watched, seen)) continue;
        own->sleeps = true;
        if (watched->state != state) sem_wait(&own->rung);
        own->sleeps = false;
    }
}

static void ring(bell *b) {
    if (b->sleeps && atomic_exchange(&b->sleeps, false)) sem_post(&b->rung);
}

static bool move_seat(seat *s, int from, int to) {
    return atomic_load_explicit(&s->state, memory_order_relaxed) == from &&
           atomic_compare_exchange_strong(&s->state, &from, to);
}

static void wake_followers(const team *t, int32_t thread) {
    for (int32_t i = WAKE_FAN * thread + 1; i <= WAKE_FAN * (thread + 1) && i < t->founders; i++)
        ring(&seats[t->seats[i]].worker);
}

static stretch *stretch_of(team *t, int32_t founder) {
    return founder ? &seats[t->seats[founder]].parts : &t->callers_parts;
}

/* For the parts to start in order, each founder is dealt one, and the last of them all the rest. */
static void deal_parts(team *t, int64_t count, bool in_order) {
    const int64_t each = in_order ? 1 : count / t->founders, longer = in_order ? 0 : count % t->founders;
    t->has_spares = count > t->founders;
    for (int32_t i = 0; i < t->founders; i++) {
        stretch *s = stretch_of(t, i);
        s->first = i * each + smaller(i, longer);
        s->end = i == t->founders - 1 ? count : s->first + each + (i < longer);
        atomic_store_explicit(&s->next, s->first + 1, memory_order_relaxed);
    }
}

/* A thread goes round the stretches from its own, and `emptied` counts those behind it. It gets -1 after the last. */
static int64_t next_part(team *t, int32_t thread, int32_t *emptied) {
    for (; t->has_spares && *emptied < t->founders; ++*emptied) {
        stretch *s = stretch_of(t, (thread + *emptied) % t->founders);
        if (atomic_load_explicit(&s->next, memory_order_relaxed) >= s->end) continue;
        const int64_t part = atomic_fetch_add_explicit(&s->next, 1, memory_order_relaxed);
        if (part < s->end) return part;
    }
    return -1;
}

static void *work(void *own_seat) {
    seat *own = own_seat;
    for (;;) {
        await(&own->worker, own, OFFERED);
        if (!move_seat(own, OFFERED, WORKING)) continue;
        team *t = own->team;
        const int32_t thread = own->thread;
        wake_followers(t, thread);
        if (thread < t->founders) t->run(t->payload, own->parts.first, thread);
        int32_t emptied = 0;
        for (int64_t part; (part = next_part(t, thread, &emptied)) >= 0;) t->run(t->payload, part, thread);
        own->state = DONE;
        ring(&own->caller);
    }
    return NULL;
}

static bool start_worker(seat *s) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes)) return false;
    size_t stack_bytes = 0;
    pthread_attr_getstacksize(&attributes, &stack_bytes);
    if (stack_bytes < LEAST_STACK_BYTES) pthread_attr_setstacksize(&attributes, LEAST_STACK_BYTES);
    pthread_t thread;
    const bool started = !pthread_create(&thread, &attributes, work, s);
    pthread_attr_destroy(&attributes);
    if (!started) return false;
    pthread_setname_np(thread, "libmat");
    pthread_detach(thread);
    return true;
}

/* Workers block every signal, which leaves those to the program's own threads. */
static void start_workers(int32_t workers) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_mutex_lock(&pool.starting);
    for (; pool.workers < workers; pool.workers++) {
        seat *s = &seats[pool.workers];
        *s = (seat){IDLE};
        sem_init(&s->worker.rung, 0, 0);
        sem_init(&s->caller.rung, 0, 0);
        if (!start_worker(s)) break;
    }
    pthread_mutex_unlock(&pool.starting);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

/* Adds idle workers, from seat `first` on, to a team of `size`, and gives its new size. */
static int32_t hire(team *t, int32_t size, int32_t wanted, int32_t first) {
    for (int32_t i = first, workers = pool.workers; i < workers && size < wanted; i++) {
        if (!move_seat(&seats[i], IDLE, HIRED)) continue;
        seats[i].team = t;
        seats[i].thread = size;
        t->seats[size++] = (uint8_t)i;
    }
    return size;
}

/* The pool grows until it could fill the machine, or serve this caller alone. */
static int32_t found_team(team *t, int32_t wanted) {
    int32_t workers = pool.workers, size = hire(t, 1, wanted, 0);
    int32_t more = (int32_t)smaller(workers + wanted - size, larger(wanted, machine.threads) - 1);
    if (more <= workers) return size;
    start_workers(more);
    return hire(t, size, wanted, workers);
}

static void run_in_team(int32_t threads, int64_t count, part_fn run, void *payload, bool in_order) {
    threads = (int32_t)smaller(smaller(threads, count), MOST_THREADS);
    if (threads < 2) {
        for (int64_t part = 0; part < count; part++) run(payload, part, 0);
        return;
    }
    team t;
    t.run = run;
    t.payload = payload;
    int32_t size = t.founders = found_team(&t, threads), emptied = 0;
    deal_parts(&t, count, in_order);
    for (int32_t i = size - 1; i > 0; i--) seats[t.seats[i]].state = OFFERED;
    wake_followers(&t, 0);
    for (int64_t part = 0; part >= 0; part = next_part(&t, 0, &emptied)) {
        for (int32_t hired = part ? hire(&t, size, threads, 0) : size; size < hired; size++) {
            seats[t.seats[size]].state = OFFERED;
            ring(&seats[t.seats[size]].worker);
        }
        run(payload, part, 0);
    }
    for (int32_t i = size - 1; i > 0; i--)
        if (move_seat(&seats[t.seats[i]], OFFERED, DONE) && i < t.founders) run(payload, stretch_of(&t, i)->first, 0);
    for (int32_t i = 1; i < size; i++) await(&seats[t.seats[i]].caller, &seats[t.seats[i]], DONE);
    for (int32_t i = 1; i < size; i++) atomic_store_explicit(&seats[t.seats[i]].state, IDLE, memory_order_release);
}

void pool_run(int32_t threads, int64_t count, part_fn run, void *payload) {
    run_in_team(threads, count, run, payload, false);
}

void pool_run_in_order(int32_t threads, int64_t count, part_fn run, void *payload) {
    run_in_team(threads, count, run, payload, true);
}
