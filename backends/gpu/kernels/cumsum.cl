/* Running sums along rows. A block takes TILE_ROWS rows, with TILE_COLS threads along each and U elements for each
 * thread. Long rows are cut into parts of EXTRA(0) columns: `run` totals each, and `finish` then scans it. */

typedef struct {
    idx row, part;
    i32 rank, count, spacing;
} seat;

INLINE seat take_seat(const arguments a) {
    const bool rows_adjacent = EXTRA(1);
    seat s;
    s.count = (i32)TILE_COLS;
    s.spacing = rows_adjacent ? (i32)TILE_ROWS : 1;
    s.rank = THREAD / s.spacing % s.count;
    s.row = BLOCK / a.g.parts * TILE_ROWS + (rows_adjacent ? THREAD % s.spacing : THREAD / s.count);
    s.part = BLOCK % a.g.parts;
    return s;
}

/* The sum of `x` over the row's earlier threads, and in `total` over all of them. */
INLINE T scan_threads(T *total, T x, seat s, LOCAL T *shared) {
    shared[THREAD] = x;
    BARRIER();
    for (i32 distance = 1; distance < s.count; distance *= 2) {
        if (s.rank >= distance) x += shared[THREAD - distance * s.spacing];
        BARRIER();
        shared[THREAD] = x;
        BARRIER();
    }
    T before = s.rank ? shared[THREAD - s.spacing] : (T)0;
    *total = shared[THREAD + (s.count - 1 - s.rank) * s.spacing];
    BARRIER();
    return before;
}

/* Scans this block's part on from `earlier`, and gives the part's total. */
INLINE T scan_part(T earlier, bool writes, seat s, LOCAL T *shared, PARAMETERS) {
    const idx start = s.part * EXTRA(0);
    T settled = 0, recent = 0;
    for (idx trip = 0; trip * s.count * U < EXTRA(0); trip++) {
        const idx first = start + (trip * s.count + s.rank) * U;
        T sums[U], total;
        EACH_PACK(u) sums[u] = s.row < ROWS && first + u < COLS ? A(s.row, first + u) : (T)0;
        EACH_LANE(u, U - 1) sums[u + 1] += sums[u];
        T before = scan_threads(&total, sums[U - 1], s, shared);
        EACH_PACK(u)
            if (writes && s.row < ROWS && first + u < COLS)
                C(s.row, first + u) = (T)(earlier + (settled + (recent + (before + sums[u]))));
        recent += total;
        if (trip % 32 == 31) {
            settled += recent;
            recent = 0;
        }
    }
    return (T)(settled + recent);
}

KERNEL void run(PARAMETERS) {
    SHARED T shared[THREADS];
    seat s = take_seat(a);
    T total = scan_part(0, a.g.parts == 1, s, shared, ARGUMENTS);
    if (a.g.parts > 1 && s.rank == 0 && s.row < ROWS) ((GLOBAL T *)scratch)[s.part * ROWS + s.row] = total;
}

KERNEL void finish(PARAMETERS) {
    SHARED T shared[THREADS];
    seat s = take_seat(a);
    T share = 0, earlier;
    for (idx part = s.rank; part < s.part && s.row < ROWS; part += s.count)
        share += ((GLOBAL T *)scratch)[part * ROWS + s.row];
    scan_threads(&earlier, share, s, shared);
    scan_part(earlier, true, s, shared, ARGUMENTS);
}
