/* The solvers for small matrices are written once, for a *team* that works on a member in its room. On a GPU a team is
 * some threads, and the room is shared memory. On the CPU it is one thread, and a `real` may be a vector with a lane
 * for each of several members. So nothing branches on a value, except to skip what would change no member. Each element
 * is computed in the same steps whatever the team, and so has the same bits.
 *
 * Before these files a backend defines the type `team`, with `room`, `shape` and the thread's number `me`, and:
 *
 *   METHOD                   the shape's method
 *   number                   f32 or f64
 *   real, verdict            a value, and the result of comparing two. Indices that differ by member are `real` too.
 *   splat, choose, magnitude, root, multiply_add, has_sign
 *   inverse_binade(x)        1 over the power of two at or below x, found by negating the exponent
 *   in_any_lane(v)           whether it holds for a member that this thread has
 *   may_concern_team(v)      false only if it holds in no thread of the team
 *   in_any_team(t, v)        whether it holds in any of the teams that keep step with this one
 *   EACH(i, from, to)        a loop that the team shares. Equal bounds give a thread the same turns.
 *   EACH_GROUP(i, from, to), EACH_IN_GROUP(j, from, to)    two nested loops that it shares
 *   EACH_ADJACENT            EACH_IN_GROUP, over elements that are adjacent
 *   STEPS(i, from, to)       a loop that each thread goes through
 *   EACH_NAMED(i, index, from, to)    a loop through the values that `index` has in that range
 *   SYNC()                   waits for the team's writes
 *   ABREAST, EACH_ABREAST(u) how many sums a thread should keep going, and a loop through them
 *   ROUTINE                  how a function with several callers is declared
 *
 * After them it defines `load`, `store` and `store_integers`. */

#define BY_TYPE(for_f32, for_f64) splat(sizeof(number) == 4 ? (number)(for_f32) : (number)IF_F64(for_f64))
#if HAS_F64
#define IF_F64(x) x
#else
#define IF_F64(x) 0
#endif

#define LEAST_NORMAL BY_TYPE(0x1p-126F, 0x1p-1022)
#define GREATEST BY_TYPE(0x1.fffffep127F, 0x1.fffffffffffffp1023)
#define NOT_A_NUMBER splat(f32_from_bits(0x7fc00000))

typedef struct {
    LOCAL real *at;
    i32 down, across;
} grid;

#define AT(g, i, j) (g).at[(i) * (g).down + (j) * (g).across]

INLINE grid grid_of(LOCAL real *at, i32 down, i32 across) {
    const grid g = {at, down, across};
    return g;
}

INLINE grid grid_from(grid g, i32 i, i32 j) { return grid_of(&AT(g, i, j), g.down, g.across); }
INLINE grid grid_turned(grid g) { return grid_of(g.at, g.across, g.down); }
INLINE grid as_row(LOCAL real *vector) { return grid_of(vector, 0, 1); }

INLINE grid first_grid(const team *t) { return grid_of(t->room, 1, odd_above(t->shape.rows)); }
INLINE LOCAL real *second_room(const team *t) { return t->room + room_of_first(t->shape); }

/* The last of the three is for sums, and holds nothing for long. */
INLINE LOCAL real *spare_vector(const team *t, i32 which) {
    return second_room(t) + room_of_second(t->shape) + which * room_of_vector(t->shape);
}

/* The elements with `column - row` from `lowest` to `highest`. */
typedef struct {
    i32 lowest, highest;
} band;

INLINE band band_of(i32 lowest, i32 highest) {
    const band b = {lowest, highest};
    return b;
}

#define WHOLE band_of(-SMALL_ORDER, SMALL_ORDER)
#define LOWER band_of(-SMALL_ORDER, 0)
#define UPPER band_of(0, SMALL_ORDER)

INLINE bool in_band(band b, i32 i, i32 j) { return j - i >= b.lowest && j - i <= b.highest; }

/* These move the work's operand of that number, with zeros outside the band. They do not wait for the team. */
ROUTINE void load(const team *t, grid to, i32 operand, i32 rows, i32 cols, band part);
ROUTINE void store(const team *t, i32 operand, grid from, i32 rows, i32 cols, band part, real factor);
ROUTINE void store_integers(const team *t, i32 operand, LOCAL const real *from, i32 count);

/* What `store` writes. The sum makes every zero positive: its sign could tell how long the other lanes had iterated. */
INLINE real delivered(real x, real factor) { return x * factor + 0; }

/* The first fault is the one that is reported. */
INLINE real with_fault(real info, verdict failed, i32 fault) {
    return choose(failed & (info == 0), splat(fault), info);
}

INLINE real unless_failed(real info, real factor) { return choose(info == 0, factor, NOT_A_NUMBER); }

INLINE void store_info(const team *t, i32 operand, real info) {
    LOCAL real *cell = spare_vector(t, 2);
    SYNC();
    if (!t->me) *cell = info;
    store_integers(t, operand, cell, 1);
}

INLINE real greater(real x, real y) { return choose(y > x, y, x); }

/* It cannot ask for `y >= 0`, which NVIDIA's assembler takes to hold for any magnitude, even NaN. */
INLINE real greater_or_nan(real x, real y) {
    return choose(y == y, greater(x, y), y); /* NOLINT(misc-redundant-expression) */
}

/* A power of two that brings any finite magnitude near 1. */
INLINE real normaliser(real x) { return inverse_binade(choose(x > 1 / LEAST_NORMAL, 1 / LEAST_NORMAL, x)); }

ROUTINE real greatest_magnitude(const team *t, grid a) {
    LOCAL real *by_row = spare_vector(t, 2);
    SYNC();
    EACH(i, 0, t->shape.rows) {
        real greatest = splat(0);
        STEPS(j, 0, t->shape.cols) greatest = greater_or_nan(greatest, magnitude(AT(a, i, j)));
        by_row[i] = greatest;
    }
    SYNC();
    real greatest = splat(0);
    STEPS(i, 0, t->shape.rows) greatest = greater_or_nan(greatest, by_row[i]);
    SYNC();
    return greatest;
}

INLINE real info_of_input(real greatest) { return choose(greatest <= GREATEST, splat(0), splat(FAULT_NOT_FINITE)); }

ROUTINE void scale_grid(const team *t, grid a, i32 rows, i32 cols, real factor) {
    if (!in_any_lane(factor != 1)) return;
    EACH(i, 0, rows)
        for (i32 j = 0; j < cols; j++) AT(a, i, j) *= factor;
}

/* Checks `a`, and if it is so small that products would underflow, multiplies it by an even power of two, which it
 * gives. That is exact. A large one is left alone, since scaling it down could turn a small pivot into zero. */
INLINE real check_and_lift(const team *t, grid a, real *info) {
    const real greatest = greatest_magnitude(t, a);
    const real lift = choose(greatest < BY_TYPE(0x1p-72F, 0x1p-520), BY_TYPE(0x1p64F, 0x1p512), splat(1));
    *info = info_of_input(greatest);
    scale_grid(t, a, t->shape.rows, t->shape.cols, lift);
    SYNC();
    return lift;
}

ROUTINE void set_identity(const team *t, grid a, i32 rows, i32 first_col, i32 end_col) {
    EACH(j, first_col, end_col)
        STEPS(i, 0, rows) AT(a, i, j) = splat(i == j);
}

/* The first row of `y`, of `count` elements, loses the first row of `x` times `m`, which has `depth` rows. Nearly all
 * the arithmetic of the direct methods is here, where sums stay in registers. */
ROUTINE void subtract_product(const team *t, grid y, grid x, grid m, i32 depth, i32 count) {
    const i32 blocks = ABREAST > 1 ? count / ABREAST : 0;
    EACH(block, 0, blocks) {
        const i32 j = block * ABREAST;
        real sums[ABREAST];
        EACH_ABREAST(u) sums[u] = AT(y, 0, j + u);
        STEPS(k, 0, depth)
            EACH_ABREAST(u) sums[u] = multiply_add(-AT(x, 0, k), AT(m, k, j + u), sums[u]);
        EACH_ABREAST(u) AT(y, 0, j + u) = sums[u];
    }
    EACH(j, blocks * ABREAST, count) {
        real sum = AT(y, 0, j);
        STEPS(k, 0, depth) sum = multiply_add(-AT(x, 0, k), AT(m, k, j), sum);
        AT(y, 0, j) = sum;
    }
}

/* The index of the first of the greatest elements, by value or by magnitude. It is in range whatever they are. */
INLINE real place_of_greatest(LOCAL const real *x, i32 from, i32 to, bool by_magnitude) {
    real place = splat(from), greatest = by_magnitude ? magnitude(x[from]) : x[from];
    STEPS(i, from + 1, to) {
        const real next = by_magnitude ? magnitude(x[i]) : x[i];
        place = choose(next > greatest, splat(i), place);
        greatest = choose(next > greatest, next, greatest);
    }
    return place;
}

/* Swaps row `k` with the later row `other`. */
ROUTINE void swap_rows(const team *t, grid a, i32 rows, i32 cols, i32 k, real other) {
    EACH_NAMED(i, other, k + 1, rows) {
        const verdict named = other == splat(i);
        EACH(j, 0, cols) {
            const real x = AT(a, k, j), y = AT(a, i, j);
            AT(a, k, j) = choose(named, y, x);
            AT(a, i, j) = choose(named, x, y);
        }
    }
}
