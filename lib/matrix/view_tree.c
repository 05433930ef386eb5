/* A digital search tree on the first byte of each view: the bits of that choose the way down, from the highest, and a
 * node goes in the first free place. So neighbours in memory share a subtree, whose hull rules them out at once, and
 * the tree needs no balancing to stay within 64 levels. */
#include "matrix/view_tree.h"

#include "device/device.h"

#include <mat/fn.h>

/* Addresses seldom have more bits, and those that do only share keys. */
enum { ADDRESS_BITS = 48 };

/* A buffer that has no memory yet overlaps only itself, so its own address will do. */
static int64_t origin_of(const mat_matrix *x, view_order order) {
    return order == BY_OFFSET ? 0 : (int64_t)(uintptr_t)(x->buffer->memory ? x->buffer->memory : x->buffer);
}

/* The stride, in bytes, that is the most times as long as what the shorter ones reach, or 0 if none leaves a gap. */
static int64_t period_of(const mat_matrix *x) {
    int64_t period = 0;
    double widest = 1;
    for (int dim = 0; dim < x->rank; dim++) {
        int64_t stride = abs64(matrix_stride(x, dim)), reach = 1;
        for (int inner = 0; inner < x->rank; inner++)
            if (abs64(matrix_stride(x, inner)) < stride) reach += (x->lengths[inner] - 1) * abs64(x->strides[inner]);
        if ((double)stride <= widest * (double)reach) continue;
        widest = (double)stride / (double)reach;
        period = stride * dtype_size(x->dtype);
    }
    return period;
}

static view_hull hull_of(const mat_matrix *x, int64_t origin, int64_t period) {
    const extent bytes = matrix_extent(x);
    view_hull hull = {{origin + bytes.low, origin + bytes.high}, {0, period}, period};
    if (!period) return hull;
    int64_t low = hull.bytes.low % period, high = low + dtype_size(x->dtype);
    for (int dim = 0; dim < x->rank; dim++) {
        const int64_t stride = abs64(matrix_stride(x, dim)) * dtype_size(x->dtype);
        if (stride % period) high += (x->lengths[dim] - 1) * stride;
    }
    if (low >= 0 && high <= period) hull.phases = (extent){low, high};
    return hull;
}

static extent around(extent a, extent b) { return (extent){smaller(a.low, b.low), larger(a.high, b.high)}; }
static bool extents_meet(extent a, extent b) { return a.low < b.high && b.low < a.high; }

static void widen_hull(view_hull *hull, const view_hull *other) {
    *hull = (view_hull){around(hull->bytes, other->bytes), around(hull->phases, other->phases),
                        hull->period == other->period ? hull->period : 0};
}

void view_tree_add(view_node **tree, view_order order, view_node *node, const mat_matrix *x) {
    if (!x->buffer || matrix_is_empty(x)) return;
    *node = (view_node){hull_of(x, origin_of(x, order), period_of(x))};
    const int spare_bits = order == BY_OFFSET ? __builtin_clzll((uint64_t)x->buffer->size | 1) : 64 - ADDRESS_BITS;
    node->key = (uint64_t)node->hull.bytes.low << spare_bits;
    for (uint64_t way = node->key; *tree; way <<= 1) {
        view_node *above = *tree;
        widen_hull(&above->hull, &node->hull);
        if (above->key == node->key) {
            node->twin = above->twin;
            above->twin = node;
            return;
        }
        tree = &above->halves[way >> 63];
    }
    *tree = node;
}

typedef struct {
    const mat_matrix *x;
    int64_t origin;
    view_hull hull; /* Of `x`, under the latest period that was met. */
    view_visitor *visit;
    void *payload;
} view_search;

static bool may_meet(view_search *s, const view_hull *hull) {
    if (!s->x) return true;
    if (!extents_meet(hull->bytes, s->hull.bytes)) return false;
    if (hull->period && hull->period != s->hull.period) s->hull = hull_of(s->x, s->origin, hull->period);
    return !hull->period || extents_meet(hull->phases, s->hull.phases);
}

static view_node *search_below(view_search *s, view_node *node) {
    if (!node || !may_meet(s, &node->hull)) return NULL;
    for (view_node *twin = node; twin; twin = twin->twin) {
        if (!twin->retired && s->visit(twin, s->payload)) return twin;
        while (twin->twin && twin->twin->retired) twin->twin = twin->twin->twin;
    }
    view_node *found = search_below(s, node->halves[0]);
    return found ? found : search_below(s, node->halves[1]);
}

view_node *view_tree_search(view_node *tree, view_order order, const mat_matrix *x, view_visitor *visit,
                            void *payload) {
    if (!tree || (x && (!x->buffer || matrix_is_empty(x)))) return NULL;
    view_search s = {x, x ? origin_of(x, order) : 0, .visit = visit, .payload = payload};
    if (x) s.hull = hull_of(x, s.origin, tree->hull.period);
    return search_below(&s, tree);
}

typedef struct listed_view {
    view_node node;
    const mat_matrix *view;
} listed_view;

mat_status view_list_init(view_list *list, mat_device *heap, int64_t capacity) {
    *list = (view_list){heap, heap_alloc(heap, (size_t)capacity * sizeof(listed_view))};
    return list->views ? MAT_OK : MAT_ERR_MEMORY;
}

void view_list_free(view_list *list) { heap_free(list->heap, list->views); }

void view_list_add(view_list *list, const mat_matrix *x) {
    listed_view *added = &list->views[list->count++];
    added->view = x;
    if (x) view_tree_add(&list->tree, BY_ADDRESS, &added->node, x);
}

typedef struct {
    const mat_matrix *x;
    const listed_view *end;
} list_search;

static bool overlaps_listed(view_node *node, void *payload) {
    const list_search *s = payload;
    const listed_view *listed = (const listed_view *)node;
    return listed < s->end && matrices_overlap(listed->view, s->x);
}

int32_t view_list_find(const view_list *list, const mat_matrix *x, int32_t count) {
    list_search s = {x, list->views + count};
    const view_node *found = x ? view_tree_search(list->tree, BY_ADDRESS, x, overlaps_listed, &s) : NULL;
    return found ? (int32_t)((const listed_view *)found - list->views) + 1 : 0;
}

mat_status views_check_apart(mat_device *heap, const char *what, const char *advice, mat_matrix *const *views,
                             int32_t count) {
    if (count < 2) return MAT_OK;
    listed_view few[MAT_MAX_OUTPUTS];
    view_list list = {.views = few};
    if (count > COUNT_OF(few)) TRY(view_list_init(&list, heap, count));
    int32_t met = 0;
    while (list.count < count && !(met = view_list_find(&list, views[list.count], list.count)))
        view_list_add(&list, views[list.count]);
    if (list.views != few) view_list_free(&list);
    return met ? fail(MAT_ERR_ARGUMENT, "%s %d and %d overlap%s", what, met, list.count + 1, advice) : MAT_OK;
}
