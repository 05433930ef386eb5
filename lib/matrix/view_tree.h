/* Finding, among many views, those that another may overlap, without trying them all. */
#ifndef MAT_MATRIX_VIEW_TREE_H
#define MAT_MATRIX_VIEW_TREE_H

#include "matrix/overlap.h"

/* The bytes that some views reach, and the same modulo a period, if they have one in common. Rows of a matrix are
 * apart in the first, and columns in the second. */
typedef struct {
    extent bytes, phases;
    int64_t period;
} view_hull;

/* The place of one view in a tree, which the view's owner provides. A tree is a pointer to its root, at first NULL. */
typedef struct view_node {
    view_hull hull; /* Of its own view and of all below it. */
    uint64_t key;
    struct view_node *halves[2], *twin; /* By the next bit of the key, and with the same key. */
    bool retired;                       /* Its owner wants no more visits. */
} view_node;

/* Each tree holds either views of one buffer, by their offsets, or views of any, by their addresses. */
typedef enum { BY_OFFSET, BY_ADDRESS } view_order;

void view_tree_add(view_node **tree, view_order order, view_node *node, const mat_matrix *x);

/* Says whether the search ends here. */
typedef bool view_visitor(view_node *node, void *payload);

/* Visits each node whose view overlaps `x`, and a few others. It gives the one at which it ended, or NULL.
 * For a NULL `x` it visits all. */
view_node *view_tree_search(view_node *tree, view_order order, const mat_matrix *x, view_visitor *visit, void *payload);

/* A numbered list of borrowed views, of any buffers, that can be searched so. It is good while those get no new
 * memory, as they do at the end of a recording. */
typedef struct {
    mat_device *heap;
    struct listed_view *views;
    view_node *tree;
    int32_t count;
} view_list;

mat_status view_list_init(view_list *list, mat_device *heap, int64_t capacity);
void view_list_free(view_list *list);
void view_list_add(view_list *list, const mat_matrix *x); /* It may be NULL. */

/* The number, from 1, of one of the first `count` views that overlaps `x`, or 0. */
int32_t view_list_find(const view_list *list, const mat_matrix *x, int32_t count);

/* Refuses a list in which two of `what` overlap, with `advice` after the message. Any of them may be NULL. Only a
 * long list takes memory. */
mat_status views_check_apart(mat_device *heap, const char *what, const char *advice, mat_matrix *const *views,
                             int32_t count);

#endif
