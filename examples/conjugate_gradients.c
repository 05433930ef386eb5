/*
 * Solves A x = b for a symmetric positive definite A by conjugate gradients.
 *
 * Dot products are 1 x 1 matrices on the device and serve as the next call's scalars, so an iteration never waits for
 * the host, and can be recorded as a graph.
 */
#include "example.h"

#include <math.h>

enum { N = 256, MOST_ITERATIONS = 200, ITERATIONS_A_LOOK = 5 };
static const double TOLERANCE = 1e-10;

typedef struct {
    mat_matrix *x, *residual, *direction;
    mat_matrix *energy; /* residual . residual */
} solver;

/* The lower triangle of G G' / N + I, for a random G. */
static mat_matrix *random_system(mat_matrix *generator) {
    mat_matrix *a, *g, *one;
    check(mat_eye(&a, mat_device_of(generator), MAT_F64, N, N, 0));
    check(mat_random_normal(&g, generator, MAT_F64, N, N, 0, 1 / sqrt(N)));
    check(mat_scalar_f64(&one, 1));
    check(mat_blas_syrk(&a, g, one, one, MAT_LOWER));
    RELEASE(g, one);
    return a;
}

static void iterate(solver *s, const mat_matrix *a) {
    mat_matrix *image = NULL, *curvature = NULL, *length = NULL, *old_energy = NULL;
    check(mat_blas_symv(&image, a, s->direction, NULL, NULL, MAT_LOWER));
    check(mat_blas_dot(&curvature, s->direction, image));
    check(mat_divide(&length, s->energy, curvature));
    check(mat_blas_axpy(&s->x, s->direction, length));
    evaluate(&s->residual, "r, length, q -> r - length * q", (const mat_matrix *[]){s->residual, length, image});

    check(mat_copy(&old_energy, s->energy));
    check(mat_blas_dot(&s->energy, s->residual, s->residual));
    evaluate(&s->direction, "r, p, now, before -> r + now / before * p",
             (const mat_matrix *[]){s->residual, s->direction, s->energy, old_energy});
    RELEASE(image, curvature, length, old_energy);
}

static mat_matrix *solve(const mat_matrix *a, const mat_matrix *b) {
    mat_device *device = mat_device_of(a);
    solver s = {0};
    check(mat_zeros(&s.x, device, MAT_F64, N, 1));
    check(mat_copy(&s.residual, b));
    check(mat_copy(&s.direction, b));
    check(mat_blas_dot(&s.energy, b, b));

    mat_graph *iteration;
    check(mat_graph_begin(device));
    iterate(&s, a);
    check(mat_graph_end(&iteration, device));

    for (int i = 1; i <= MOST_ITERATIONS; i++) {
        check(mat_graph_launch(iteration));
        if (i % ITERATIONS_A_LOOK) continue;
        double residual = sqrt(value_of(s.energy));
        printf("iteration %2d  residual %.1e\n", i, residual);
        if (residual < TOLERANCE) break;
    }
    mat_graph_release(iteration);
    RELEASE(s.residual, s.direction, s.energy);
    return s.x;
}

int main(void) {
    mat_device *device;
    mat_matrix *generator, *truth, *b = NULL, *error = NULL;
    check(mat_device_open(&device, "auto"));
    check(mat_random_generator(&generator, device, 1));
    mat_matrix *a = random_system(generator);
    check(mat_random_normal(&truth, generator, MAT_F64, N, 1, 0, 1));
    check(mat_blas_symv(&b, a, truth, NULL, NULL, MAT_LOWER));

    mat_matrix *x = solve(a, b);
    evaluate(&error, "x, truth -> max(abs(x - truth))", (const mat_matrix *[]){x, truth});
    print_device(device);
    printf("largest error: %.1e\n", value_of(error));

    RELEASE(generator, a, truth, b, x, error);
    mat_device_release(device);
    return 0;
}
