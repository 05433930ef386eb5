/*
 * Trains a two-layer network to read handwritten digits. One step is recorded as a graph, and training replays it.
 *
 *     digits [DATA.csv [STEP.dot]]
 *
 * Every fifth row is held out for the final test. STEP.dot gets the optimised step, for Graphviz.
 */
#include "example.h"

#include <math.h>
#include <time.h>

enum { PIXELS = 64, HIDDEN = 128, CLASSES = 10, BATCH = 64, STEPS = 1500, REPORTS = 10 };

typedef struct {
    mat_matrix *images, *labels;
} dataset;

typedef struct {
    mat_matrix *value, *velocity;
} parameter;

typedef struct {
    parameter weights, bias;
} layer;

typedef struct {
    layer first, second;
} network;

/* Splits rows of pixel counts and a digit into images in [0, 1] and labels. */
static dataset dataset_from(const mat_matrix *table) {
    dataset set = {0};
    mat_matrix *counts, *digits;
    check(mat_view_slice(&counts, table, 0, 0, mat_rows(table), PIXELS));
    check(mat_view_slice(&digits, table, 0, PIXELS, mat_rows(table), 1));
    evaluate(&set.images, "count -> count / 16", (const mat_matrix *[]){counts});
    check(mat_astype(&set.labels, digits, MAT_I64));
    RELEASE(counts, digits);
    return set;
}

static void load(dataset *training, dataset *test, mat_device *device, const char *path) {
    mat_matrix *table, *held_out, *count, *places, *indices = NULL, *kept = NULL;
    check(mat_load(&table, device, MAT_F32, path));
    check(mat_view_step(&held_out, table, 5, 1));

    check(mat_scalar_i64(&count, mat_rows(table) - mat_rows(held_out)));
    check(mat_arange(&places, device, MAT_I64, NULL, count, NULL));
    evaluate(&indices, "i -> i + i // 4 + 1", (const mat_matrix *[]){places}); /* 1, 2, 3, 4, 6, 7, ... */
    check(mat_take(&kept, table, indices, 0));

    *training = dataset_from(kept);
    *test = dataset_from(held_out);
    RELEASE(table, held_out, count, places, indices, kept);
}

static layer layer_new(mat_matrix *generator, int64_t inputs, int64_t outputs) {
    mat_device *device = mat_device_of(generator);
    double bound = sqrt(6.0 / (double)inputs);
    layer l;
    check(mat_random_uniform(&l.weights.value, generator, MAT_F32, inputs, outputs, -bound, bound));
    check(mat_zeros(&l.weights.velocity, device, MAT_F32, inputs, outputs));
    check(mat_zeros(&l.bias.value, device, MAT_F32, 1, outputs));
    check(mat_zeros(&l.bias.velocity, device, MAT_F32, 1, outputs));
    return l;
}

static void layer_release(layer *l) { RELEASE(l->weights.value, l->weights.velocity, l->bias.value, l->bias.velocity); }

static void forward(mat_matrix **hidden, mat_matrix **logits, const network *net, const mat_matrix *images) {
    check(mat_linear(hidden, images, net->first.weights.value, net->first.bias.value, MAT_ACTIVATION_RELU));
    check(mat_linear(logits, *hidden, net->second.weights.value, net->second.bias.value, MAT_ACTIVATION_NONE));
}

/* Gradient descent with momentum: one kernel that updates both matrices in place. */
static void descend(parameter *p, const mat_matrix *gradient) {
    mat_fn *momentum;
    check(mat_fn_parse(&momentum, "w, v, g -> u = 0.9 * v + g; w - 0.1 * u, u"));
    check(mat_map((mat_matrix *[]){p->value, p->velocity}, 2, (const mat_matrix *[]){p->value, p->velocity, gradient},
                  3, momentum));
    mat_fn_release(momentum);
}

/* Updates a layer, given its input and the gradient of its output. */
static void learn(layer *l, const mat_matrix *input, const mat_matrix *output_grad) {
    mat_matrix *input_t, *weights_grad = NULL, *bias_grad = NULL;
    check(mat_view_transpose(&input_t, input));
    check(mat_matmul(&weights_grad, input_t, output_grad));
    check(mat_sum(&bias_grad, output_grad, 0));
    descend(&l->weights, weights_grad);
    descend(&l->bias, bias_grad);
    RELEASE(input_t, weights_grad, bias_grad);
}

/* Learns from one random batch. This is ordinary code: it runs as well outside a recording. */
static void step(mat_matrix **loss, network *net, const dataset *set, mat_matrix *generator) {
    mat_matrix *picks, *images = NULL, *labels = NULL, *hidden = NULL, *logits = NULL;
    check(mat_random_integers(&picks, generator, MAT_I64, BATCH, 1, 0, mat_rows(set->images)));
    check(mat_take(&images, set->images, picks, 0));
    check(mat_take(&labels, set->labels, picks, 0));
    forward(&hidden, &logits, net, images);
    check(mat_cross_entropy_logits(loss, logits, labels));

    mat_matrix *weights_t, *logits_grad = NULL, *hidden_grad = NULL;
    check(mat_cross_entropy_logits_grad(&logits_grad, logits, labels));
    check(mat_view_transpose(&weights_t, net->second.weights.value));
    check(mat_matmul(&hidden_grad, logits_grad, weights_t));
    check(mat_relu_grad(&hidden_grad, hidden, hidden_grad));
    learn(&net->second, hidden, logits_grad);
    learn(&net->first, images, hidden_grad);

    /* What is released before the recording ends is the graph's to fuse away or to overlay. */
    RELEASE(picks, images, labels, hidden, logits, weights_t, logits_grad, hidden_grad);
}

static void describe(mat_graph *graph, const char *dot_path) {
    mat_graph_info info = {.size = sizeof info};
    check(mat_graph_get_info(&info, graph));
    printf("a step was recorded as %" PRId64 " launches over %" PRId64 " bytes, and runs as %" PRId64 " over %" PRId64
           "\n",
           info.recorded_launches, info.recorded_bytes, info.launches, info.bytes);
    if (!dot_path) return;

    const char *dot;
    check(mat_graph_dot(&dot, graph));
    FILE *file = fopen(dot_path, "w");
    if (!file || fputs(dot, file) == EOF || fclose(file) == EOF) {
        perror(dot_path);
        exit(EXIT_FAILURE);
    }
}

static double accuracy(const network *net, const dataset *set) {
    mat_matrix *hidden = NULL, *logits = NULL, *guesses = NULL, *share = NULL;
    forward(&hidden, &logits, net, set->images);
    check(mat_argmax(&guesses, logits, 1));
    evaluate(&share, "guess, label -> mean(guess == label)", (const mat_matrix *[]){guesses, set->labels});
    double result = value_of(share);
    RELEASE(hidden, logits, guesses, share);
    return result;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    mat_device *device;
    dataset training, test;
    check(mat_device_open(&device, "auto"));
    load(&training, &test, device, argc > 1 ? argv[1] : DIGITS_FILE);

    mat_matrix *generator, *loss = NULL;
    network net;
    check(mat_random_generator(&generator, device, 1));
    net.first = layer_new(generator, PIXELS, HIDDEN);
    net.second = layer_new(generator, HIDDEN, CLASSES);

    mat_graph *graph;
    check(mat_graph_begin(device));
    step(&loss, &net, &training, generator);
    check(mat_graph_end(&graph, device));
    describe(graph, argc > 2 ? argv[2] : NULL);

    double start = seconds();
    for (int i = 1; i <= STEPS; i++) {
        check(mat_graph_launch(graph));
        if (i % (STEPS / REPORTS) == 0) printf("step %4d  loss %.4f\n", i, value_of(loss));
    }
    double elapsed = seconds() - start, score = accuracy(&net, &test);

    print_device(device);
    printf("time: %.3f s for %d steps\n", elapsed, STEPS);
    printf("accuracy: %.3f\n", score);

    mat_graph_release(graph);
    layer_release(&net.first);
    layer_release(&net.second);
    RELEASE(training.images, training.labels, test.images, test.labels, generator, loss);
    mat_device_release(device);
    return 0;
}
