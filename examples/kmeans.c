/*
 * Groups the handwritten digits into ten clusters by Lloyd's algorithm, starting from the first ten images.
 *
 *     kmeans [DATA.csv]
 *
 * Each centre is a column, so that one product compares every point with every centre.
 */
#include "example.h"

enum { PIXELS = 64, CLUSTERS = 10, MOST_ROUNDS = 100 };

/* |p - c|^2 is |p|^2 - 2 p.c + |c|^2, and the first term is the same for every centre. */
static void assign(mat_matrix **nearest, const mat_matrix *points, const mat_matrix *centres) {
    mat_matrix *dots = NULL, *squares = NULL;
    check(mat_matmul(&dots, points, centres));
    evaluate(&squares, "c -> sum(c * c, axis=0)", (const mat_matrix *[]){centres});
    evaluate(nearest, "dot, cc -> argmin(cc - 2 * dot, axis=1)", (const mat_matrix *[]){dots, squares});
    RELEASE(dots, squares);
}

/* Moves each centre to the mean of its points. One with no points stays where it is. */
static void recentre(mat_matrix *centres, const mat_matrix *points_t, const mat_matrix *nearest) {
    mat_matrix *members = NULL, *totals = NULL, *counts = NULL;
    check(mat_one_hot(&members, nearest, CLUSTERS, MAT_F32));
    check(mat_matmul(&totals, points_t, members));
    check(mat_sum(&counts, members, 0));
    evaluate(&centres, "c, total, n -> where(n > 0, total / n, c)", (const mat_matrix *[]){centres, totals, counts});
    RELEASE(members, totals, counts);
}

int main(int argc, char **argv) {
    mat_device *device;
    mat_matrix *table, *points, *points_t, *first, *centres = NULL;
    check(mat_device_open(&device, "auto"));
    check(mat_load(&table, device, MAT_F32, argc > 1 ? argv[1] : DIGITS_FILE));
    check(mat_view_slice(&points, table, 0, 0, mat_rows(table), PIXELS));
    check(mat_view_transpose(&points_t, points));
    check(mat_view_slice(&first, points_t, 0, 0, PIXELS, CLUSTERS));
    check(mat_copy(&centres, first));

    mat_matrix *nearest = NULL, *before = NULL, *moved = NULL;
    assign(&nearest, points, centres);
    for (int round = 1; round <= MOST_ROUNDS; round++) {
        recentre(centres, points_t, nearest);
        check(mat_copy(&before, nearest));
        assign(&nearest, points, centres);
        evaluate(&moved, "a, b -> sum(a != b)", (const mat_matrix *[]){nearest, before});
        double count = value_of(moved);
        printf("round %2d  %3.0f points changed cluster\n", round, count);
        if (count == 0) break;
    }

    mat_matrix *own_centres = NULL, *inertia = NULL;
    check(mat_take(&own_centres, centres, nearest, 1));
    evaluate(&inertia, "p, c -> sum(square(p - c))", (const mat_matrix *[]){points_t, own_centres});
    print_device(device);
    printf("inertia: %.0f\n", value_of(inertia));

    RELEASE(table, points, points_t, first, centres, nearest, before, moved, own_centres, inertia);
    mat_device_release(device);
    return 0;
}
