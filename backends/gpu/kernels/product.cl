/* Products of integers, which no BLAS has. A block computes a square of SIDE x SIDE results, each thread a few. */
#define SIDE 32
#define SHARE (SIDE * SIDE / THREADS)

KERNEL void run(PARAMETERS) {
    SHARED T left[SIDE][SIDE + 1], right[SIDE][SIDE + 1];
    const i32 x = THREAD % SIDE, y = THREAD / SIDE * SHARE;
    const idx row = BLOCK % a.g.tiles_across * SIDE + x, first_col = BLOCK / a.g.tiles_across * SIDE,
              depth = COLS_OF(0);
    W sums[SHARE];
    EACH_LANE(j, SHARE) sums[j] = 0;
    for (idx start = 0; start < depth; start += SIDE) {
        EACH_LANE(j, SHARE) {
            left[y + j][x] = row < ROWS && start + y + j < depth ? A(row, start + y + j) : (T)0;
            right[y + j][x] = start + x < depth && first_col + y + j < COLS ? B(start + x, first_col + y + j) : (T)0;
        }
        BARRIER();
        for (i32 k = 0; k < SIDE; k++)
            EACH_LANE(j, SHARE) sums[j] += (W)left[k][x] * (W)right[y + j][k];
        BARRIER();
    }
    EACH_LANE(j, SHARE)
        if (row < ROWS && first_col + y + j < COLS) C(row, first_col + y + j) = (T)sums[j];
}
