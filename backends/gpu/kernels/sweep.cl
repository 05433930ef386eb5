/* Walking an area in row-major order. */

INLINE void locate(place *at, area t, idx n, const arguments a) {
    idx row = quotient(n, t.pitch, a.g.by_tile_cols);
    place_at(at, t.top + row, t.left + n - row * t.pitch, COLS);
    at->flat = t.top * COLS + n;
#if TILES
    at->tiles = t.tiles;
    at->top = t.top;
    at->left = t.left;
#endif
}

INLINE partial finish_pack(element *e, const place *at, int lanes, const line *l, partial p, PARAMETERS) {
    EACH_GIVEN(i) {
        compute(0, 0, &e[i], l, at->row[i], at->col[i], ARGUMENTS);
        p = merge(0, p, contribution(0, &e[i], at->flat + i));
    }
    store(e, at, lanes, ARGUMENTS);
    return p;
}

/* The U packs of this thread from element `first`, which is inside the area's rows. One that is outside loads the
 * area's first elements instead, so that no load waits on a branch. */
INLINE partial sweep(area t, idx first, const line *l, PARAMETERS) {
    element e[U][V];
    place at[U];
    bool inside[U];
    EACH_PACK(u) {
        idx n = first + u * THREADS * V;
        inside[u] =
            n + V <= t.height * t.pitch && (!TILES || n - quotient(n, t.pitch, a.g.by_tile_cols) * t.pitch < t.width);
        locate(&at[u], t, inside[u] ? n : 0, a);
        load(0, 0, e[u], &at[u], V, ARGUMENTS);
    }
    partial p = identity();
    EACH_PACK(u)
        if (inside[u]) p = finish_pack(e[u], &at[u], V, l, p, ARGUMENTS);
    return p;
}

/* The elements after the area's last whole pack, one for each of the first threads. */
INLINE partial sweep_rest(area t, const line *l, PARAMETERS) {
    idx count = t.height * t.pitch;
    if (THREAD >= count % V) return identity();
    element e[V];
    place at;
    locate(&at, t, count - 1 - THREAD, a);
    load(0, 0, e, &at, 1, ARGUMENTS);
    return finish_pack(e, &at, 1, l, identity(), ARGUMENTS);
}
