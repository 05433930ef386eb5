/* Writes, or if EXTRA(0) adds, the rows of A to the rows of C that B names. Each element of C belongs to one thread,
 * which goes through the indices in order: that needs no atomics, and repeats bit for bit. */
KERNEL void run(PARAMETERS) {
    SHARED i64 indices[THREADS];
    const idx col = BLOCK % a.g.tiles_across * TILE_COLS + THREAD % TILE_COLS;
    const u32 owner = (u32)(BLOCK / a.g.tiles_across * TILE_ROWS + THREAD / TILE_COLS),
              owners = (u32)(a.g.parts * TILE_ROWS);
    for (idx first = 0; first < ROWS_OF(0); first += THREADS) {
        const i32 count = (i32)least(THREADS, ROWS_OF(0) - first);
        if (THREAD < count) indices[THREAD] = ELEMENT(i64, p1, 1, first + THREAD, 0);
        BARRIER();
        for (i32 i = 0; i < count && col < COLS; i++) {
            i64 row = indices[i];
            if (((u32)row & (owners - 1)) != owner || row < 0) continue;
            C(row, col) = EXTRA(0) ? (T)(C(row, col) + A(first + i, col)) : A(first + i, col);
        }
        BARRIER();
    }
}
