/* A map, or a reduction of everything, over the whole domain as one run of elements. */
KERNEL void run(PARAMETERS) {
    const area whole = {0, 0, ROWS, COLS, COLS, 0};
    /* Blocks take turns among TILE_ROWS stretches of the domain. */
    const idx turn = quotient(BLOCK, TILE_ROWS, a.g.by_tile_rows);
    const idx block = STAGES == 1 ? (BLOCK - turn * TILE_ROWS) * (idx)a.g.tiles_across + turn : BLOCK;
    idx first = (block * U * THREADS + THREAD) * V;
    line l;
    compute_line(0, &l, identity(), 0, ARGUMENTS);
#if STAGES == 1
    if (first + V <= ROWS * COLS) sweep(whole, first, &l, ARGUMENTS);
    if (BLOCK == 0) sweep_rest(whole, &l, ARGUMENTS);
#else
    SHARED partial shared[GROUP_ROOM];
    accumulator sum = accumulator_start();
    for (i32 trip = 0; first + V <= ROWS * COLS; trip++, first += (idx)a.g.parts * U * THREADS * V)
        accumulate(0, &sum, sweep(whole, first, &l, ARGUMENTS), trip);
    if (BLOCK == 0) accumulate(0, &sum, sweep_rest(whole, &l, ARGUMENTS), 0);
    partial p = join_group(0, accumulated(0, &sum), shared);
    if (THREAD == 0) deliver(&l, p, 0, BLOCK, (idx)a.g.parts, ARGUMENTS);
#endif
}
