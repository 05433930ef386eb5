/* A two-layer classifier in the manner of the digits example. Nothing here asserts, so that it can meet faults. */
#ifndef MAT_TESTS_NETWORK_H
#define MAT_TESTS_NETWORK_H

#include <mat/mat.h>

typedef struct {
    mat_matrix *x, *labels, *w1, *b1, *w2, *b2, *loss;
    mat_fn *descend;
} network;

/* The same data and weights on every device. Release it even if this fails. */
mat_status network_create(network *n, mat_device *device);

/* One step of gradient descent, which leaves the loss before it in `n->loss`. */
mat_status network_step(network *n);

void network_release(network *n);

/* Keeps the first failure in `status`, and skips the call after one. */
#define THEN(call) (status = status == MAT_OK ? (call) : status)

#endif
