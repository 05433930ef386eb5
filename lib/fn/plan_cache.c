#include "fn/plan_cache.h"

#include "core/error.h"
#include "device/device.h"
#include "fn/typing.h"
#include "matrix/matrix.h"

enum { MOST_PLANS = 1024, ARENA_BYTES_PER_PLAN = 8192 };

/* Words, so that it compares quickly: a byte for each input's type and role, and four bits for each output's type. */
typedef struct {
    uint64_t varies, outputs, flags, inputs[MAT_MAX_INPUTS / 8];
} signature;

typedef struct cached_plan {
    struct cached_plan *next;
    uint64_t hash, last_used;
    signature signature;
    const char *builtin;
    plan *plan;
    char text[];
} cached_plan;

static signature signature_of(const formula *f, const mat_matrix *const *inputs, mat_matrix *const *outputs,
                              pattern shapes) {
    signature s = {.varies = shapes.varies, .flags = (uint64_t)shapes.empty << 1 | shapes.long_rows};
    for (int32_t i = 0; i < f->input_count; i++)
        s.inputs[i / 8] |= (uint64_t)(inputs[i]->role << 4 | inputs[i]->dtype) << i % 8 * 8;
    for (int32_t i = 0; i < f->output_count; i++) s.outputs |= (uint64_t)outputs[i]->dtype << 4 * i;
    return s;
}

static void drop_older_than(mat_device *device, uint64_t time) {
    for (int i = 0; i < PLAN_BUCKETS; i++) {
        for (cached_plan **link = &device->plans.buckets[i]; *link;) {
            cached_plan *entry = *link;
            if (entry->last_used >= time) {
                link = &entry->next;
                continue;
            }
            *link = entry->next;
            device->plans.count--;
            plan_release(device, entry->plan);
            heap_free(device, entry);
        }
    }
}

void plan_cache_clear(mat_device *device) { drop_older_than(device, UINT64_MAX); }

static mat_status make_plan(plan **out, mat_device *device, const formula *f, const mat_matrix *const *inputs,
                            mat_matrix *const *outputs, pattern shapes) {
    syntax source;
    code typed = {.heap = device};
    mat_status status = parse_expression(&source, device, f->text, !f->hash);
    if (status == MAT_OK) status = code_init(&typed, device, TYPED_LIMIT);
    if (status == MAT_OK) status = type_code(&typed, &source, inputs, outputs);
    code_free(&source.code);
    if (status == MAT_OK) status = plan_create(out, device, &typed, f->input_count, shapes);
    code_free(&typed);
    return status;
}

static mat_status remember(mat_device *device, const formula *f, const signature *s, uint64_t hash, plan *p) {
    plan_cache *cache = &device->plans;
    /* The clock ticks once for each new plan, so this drops those that half a cache of newer ones have not seen used.
     */
    int64_t most = device_is_arena(device) ? smaller((int64_t)device->arena.size / ARENA_BYTES_PER_PLAN + 2, MOST_PLANS)
                                           : MOST_PLANS;
    if (cache->count >= most) drop_older_than(device, cache->clock - (uint64_t)most / 2);
    if (cache->count >= 2 * most) plan_cache_clear(device);

    size_t text_bytes = f->hash ? strlen(f->text) + 1 : 0;
    cached_plan *entry = heap_alloc(device, sizeof *entry + text_bytes);
    if (!entry) return MAT_ERR_MEMORY;
    cached_plan **bucket = &cache->buckets[hash % PLAN_BUCKETS];
    *entry = (cached_plan){*bucket, hash, ++cache->clock, *s, f->hash ? NULL : f->text, p};
    memcpy(entry->text, f->text, text_bytes);
    *bucket = entry;
    cache->count++;
    p->refs++;
    return MAT_OK;
}

mat_status plan_cache_find(plan **out, mat_device *device, const formula *f, const mat_matrix *const *inputs,
                           mat_matrix *const *outputs, pattern shapes) {
    signature s = signature_of(f, inputs, outputs, shapes);
    uint64_t hash = hash_word(f->hash ? f->hash : (uintptr_t)f->text, s.inputs[0] ^ s.varies << 32 ^ s.outputs << 48);
    for (cached_plan *entry = device->plans.buckets[hash % PLAN_BUCKETS]; entry; entry = entry->next) {
        if (entry->hash != hash || memcmp(&entry->signature, &s, sizeof s) != 0) continue;
        if (entry->builtin ? entry->builtin != f->text : !f->hash || strcmp(entry->text, f->text) != 0) continue;
        entry->last_used = device->plans.clock;
        entry->plan->refs++;
        *out = entry->plan;
        return MAT_OK;
    }
    TRY(make_plan(out, device, f, inputs, outputs, shapes));
    mat_status status = remember(device, f, &s, hash, *out);
    if (status != MAT_OK) plan_release(device, *out);
    return status;
}
