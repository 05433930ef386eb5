#include "support/network.h"

enum { BATCH = 24, INPUTS = 20, HIDDEN = 16, CLASSES = 5 };

mat_status network_create(network *n, mat_device *device) {
    mat_matrix *generator = NULL;
    *n = (network){0};
    mat_status status = mat_random_generator(&generator, device, 1);
    THEN(mat_random_uniform(&n->x, generator, MAT_F32, BATCH, INPUTS, -1, 1));
    THEN(mat_random_integers(&n->labels, generator, MAT_I32, BATCH, 1, 0, CLASSES));
    THEN(mat_random_uniform(&n->w1, generator, MAT_F32, INPUTS, HIDDEN, -0.4, 0.4));
    THEN(mat_random_uniform(&n->w2, generator, MAT_F32, HIDDEN, CLASSES, -0.4, 0.4));
    THEN(mat_zeros(&n->b1, device, MAT_F32, 1, HIDDEN));
    THEN(mat_zeros(&n->b2, device, MAT_F32, 1, CLASSES));
    THEN(mat_zeros(&n->loss, device, MAT_F32, 1, 1));
    THEN(mat_fn_parse(&n->descend, "w, g -> w - 0.5 * g"));
    mat_release(generator);
    return status;
}

static mat_status descend(const network *n, mat_matrix *w, mat_matrix *b, const mat_matrix *x, const mat_matrix *grad) {
    mat_matrix *turned = NULL, *w_grad = NULL, *b_grad = NULL;
    mat_status status = mat_view_transpose(&turned, x);
    THEN(mat_matmul(&w_grad, turned, grad));
    THEN(mat_sum(&b_grad, grad, 0));
    THEN(mat_map(&w, 1, (const mat_matrix *[]){w, w_grad}, 2, n->descend));
    THEN(mat_row_op(&b, b, b_grad, n->descend));
    mat_release(turned);
    mat_release(w_grad);
    mat_release(b_grad);
    return status;
}

mat_status network_step(network *n) {
    mat_matrix *hidden = NULL, *logits = NULL, *grad = NULL, *turned = NULL, *back = NULL;
    mat_status status = mat_matmul(&hidden, n->x, n->w1);
    THEN(mat_add_row(&hidden, hidden, n->b1));
    THEN(mat_relu(&hidden, hidden));
    THEN(mat_linear(&logits, hidden, n->w2, n->b2, MAT_ACTIVATION_NONE));
    THEN(mat_cross_entropy_logits(&n->loss, logits, n->labels));
    THEN(mat_cross_entropy_logits_grad(&grad, logits, n->labels));
    THEN(mat_view_transpose(&turned, n->w2));
    THEN(mat_matmul(&back, grad, turned));
    THEN(mat_relu_grad(&back, hidden, back));
    THEN(descend(n, n->w2, n->b2, hidden, grad));
    THEN(descend(n, n->w1, n->b1, n->x, back));
    mat_matrix *all[] = {hidden, logits, grad, turned, back};
    for (int i = 0; i < 5; i++) mat_release(all[i]);
    return status;
}

void network_release(network *n) {
    mat_matrix *all[] = {n->x, n->labels, n->w1, n->b1, n->w2, n->b2, n->loss};
    for (int i = 0; i < 7; i++) mat_release(all[i]);
    mat_fn_release(n->descend);
}
