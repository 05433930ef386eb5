/* Small linear problems. TEAM threads take one, in ROOM elements of shared memory, and GROUPS of its threads take
 * different turns of an outer loop. If SIZED, the shape is known to the compiler, and else it is in the extras. A
 * member has `parts` slices of right sides, of which the last overlaps its neighbour. */
#include "../../../common/small/shape.h"

/* A team is a block, part of a warp, or one thread, whose room is private. */
#if TEAM > 32
#define SYNC() BARRIER()
#elif TEAM > 1
#define SYNC() asm volatile("bar.warp.sync -1;" ::: "memory")
#else
#define SYNC() (void)0
#undef LOCAL
#define LOCAL
#endif

typedef W number;
typedef W real;
typedef bool verdict;

typedef struct {
    LOCAL real *room;
    small_shape shape;
    i32 me;
    bool idle; /* It repeats the last problem, to keep step with the warp. */
    struct {
        GLOBAL char *at;
        idx row_stride, col_stride;
    } operands[OPERANDS];
} team;

#if SIZED
#define SIZED_UNROLL UNROLL
#else
#define SIZED_UNROLL
#endif

#define STEPS(i, from, to) SIZED_UNROLL for (i32 i = (from); i < (to); i++)
#define ONCE(i, value, condition) for (i32 i = (value), once = 1; once && (condition); once = 0)

/* The bounds are the same in all threads, so that the compiler can count the turns. */
#define IN_TURNS(i, from, to, thread, threads) \
    SIZED_UNROLL for (i32 turn = (from); turn < (to); turn += (threads)) ONCE(i, turn + (thread), i < (to))

#define EACH(i, from, to) IN_TURNS(i, from, to, t->me, TEAM)
#define EACH_GROUP(i, from, to) IN_TURNS(i, from, to, t->me % GROUPS, GROUPS)
#define EACH_IN_GROUP(i, from, to) IN_TURNS(i, from, to, t->me / GROUPS, TEAM / GROUPS)
#define EACH_ABREAST(u) EACH_LANE(u, ABREAST)
#define ABREAST 1

/* The threads of a group take runs that lie far apart, which keeps them out of the other groups' banks. */
#define RUN_LENGTH(from, to) (((to) - (from) + TEAM / GROUPS - 1) / (TEAM / GROUPS))
#define EACH_ADJACENT(i, from, to) \
    STEPS(turn, from, (from) + RUN_LENGTH(from, to)) ONCE(i, turn + t->me / GROUPS * RUN_LENGTH(from, to), i < (to))

#define EACH_NAMED(i, index, from, to) ONCE(i, (i32)(index), i >= (from))

/* With all of it inlined, PoCL takes minutes to compile a kernel, where this takes a second. */
#if HAS_PTX
#define ROUTINE INLINE
#else
#define ROUTINE static __attribute__((noinline))
#endif

#define splat(x) ((real)(x))
#define magnitude fabs
#define root sqrt
#define multiply_add fma
#define in_any_lane(v) (v)
#define may_concern_team(v) true

INLINE real choose(verdict v, real x, real y) { return v ? x : y; }
INLINE verdict has_sign(real x) { return signbit(x) != 0; }

INLINE real inverse_binade(real x) {
    if (sizeof(real) == 4) return f32_from_bits(0x7f000000 - (f32_bits(x) & 0x7f800000));
    union {
        real value;
        u64 bits;
    } pun = {x};
    pun.bits = 0x7fe0000000000000 - (pun.bits & 0x7ff0000000000000);
    return pun.value;
}

INLINE bool in_any_team(const team *t, verdict v) {
    u32 holds = v;
#if TEAM > 32
    LOCAL real *vote = t->room + ROOM - 1; /* In the vector for sums, which no round uses. */
    if (!THREAD) *vote = 0;
    BARRIER();
    if (v) *vote = 1;
    BARRIER();
    holds = *vote != 0;
    BARRIER();
#elif TEAM > 1
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.any.pred p, p, -1; selp.u32 %0, 1, 0, p; }"
                 : "+r"(holds));
#endif
    return holds;
}

#include "../../../common/small/solvers.h"

#define IN_OPERAND(k, i, j) \
    ((GLOBAL real *)t->operands[k].at)[offset_of(i, t->operands[k].row_stride, j, t->operands[k].col_stride)]

ROUTINE void load(const team *t, grid to, i32 operand, i32 rows, i32 cols, band part) {
    EACH(n, 0, rows * cols) {
        const i32 i = (u32)n / cols, j = n - i * cols;
        const real x = IN_OPERAND(operand, i, j);
        AT(to, i, j) = in_band(part, i, j) ? x : 0;
    }
}

ROUTINE void store(const team *t, i32 operand, grid from, i32 rows, i32 cols, band part, real factor) {
    if (t->idle) return;
    EACH(n, 0, rows * cols) {
        const i32 i = (u32)n / cols, j = n - i * cols;
        IN_OPERAND(operand, i, j) = delivered(in_band(part, i, j) ? AT(from, i, j) : 0, factor);
    }
}

ROUTINE void store_integers(const team *t, i32 operand, LOCAL const real *from, i32 count) {
    if (t->idle) return;
    EACH(i, 0, count) ((GLOBAL i32 *)t->operands[operand].at)[i] = (i32)from[i];
}

#define HAS_SIDES (METHOD == METHOD_SOLVE || METHOD == METHOD_TRIANGULAR)

#define BIND(k, Type)                                                                                        \
    t.operands[k].at = (GLOBAL char *)&ELEMENT(Type, k, 0, HAS_SIDES && (k == 1 || k == 2) ? first_col : 0); \
    t.operands[k].row_stride = ROW_STRIDE_OF(k);                                                             \
    t.operands[k].col_stride = COL_STRIDE_OF(k);

/* A compiler that sees through this may choose between two lengths while they still have 64 bits, and NVIDIA's
 * assembler then keeps only 16 bits of the choice. */
INLINE i32 narrowed(i64 length) {
    i32 low = (i32)length;
#if HAS_PTX
    asm("" : "+r"(low));
#endif
    return low;
}

KERNEL(run) {
#if TEAM == 1
    real room[ROOM];
#else
    SHARED real rooms[THREADS / TEAM][ROOM];
    LOCAL real *room = rooms[(u32)THREAD / TEAM];
#endif
    const small_shape shape = {METHOD,
                               SIZED ? SIZED_ROWS : narrowed(EXTRA(0)),
                               SIZED ? SIZED_COLS : narrowed(EXTRA(1)),
                               SIZED || !WIDTH ? WIDTH : narrowed(EXTRA(2)),
                               METHOD == METHOD_TRIANGULAR && EXTRA(3),
                               METHOD == METHOD_TRIANGULAR && EXTRA(4)};
    const idx slices = HAS_SIDES ? (idx)a.g.parts : 1, last = MEMBERS * slices - 1;
    const idx wanted = BLOCK * (THREADS / TEAM) + (idx)((u32)THREAD / TEAM), problem = least(wanted, last);
    const idx index = HAS_SIDES ? quotient(problem, slices, a.g.by_per_member) : problem;
    const idx first_col = least((problem - index * slices) * shape.width, COLS_OF(1) - shape.width);
    const gpu_member member = member_at(index, a);
    team t = {room, shape, (i32)((u32)THREAD % TEAM), wanted > last};
    BIND(0, TA)
    BIND(1, TB)
    BIND(2, TC)
#if OPERANDS > 3
    BIND(3, TD)
#endif
#if OPERANDS > 4
    BIND(4, TE)
#endif
    solve_small(&t);
}
