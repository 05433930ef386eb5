#include "fn/code.h"

#include "core/error.h"
#include "device/device.h"

#include <mat/fn.h>

static int32_t *slot_of(const code *c, const mat_instr *instr) {
    uint64_t words[3];
    _Static_assert(sizeof words == sizeof *instr, "an instruction has no padding");
    memcpy(words, instr, sizeof words);
    uint64_t mask = 2 * (uint64_t)c->capacity - 1,
             at = hash_word(hash_word(hash_word(0, words[0]), words[1]), words[2]);
    while (c->index[at & mask] && memcmp(&c->instrs[c->index[at & mask] - 1], instr, sizeof *instr) != 0) at++;
    return &c->index[at & mask];
}

static mat_status reserve(code *c, int32_t capacity) {
    mat_instr *instrs = heap_zeroed(c->heap, (size_t)capacity * (sizeof *instrs + 2 * sizeof *c->index));
    if (!instrs) return MAT_ERR_MEMORY;
    if (c->instrs) memcpy(instrs, c->instrs, (size_t)c->count * sizeof *instrs);
    heap_free(c->heap, c->instrs);
    c->instrs = instrs;
    c->index = (int32_t *)(instrs + capacity);
    c->capacity = capacity;
    for (int32_t i = 0; i < c->count; i++) *slot_of(c, &instrs[i]) = i + 1;
    return MAT_OK;
}

mat_status code_init(code *c, mat_device *heap, int32_t limit) {
    *c = (code){.heap = heap, .limit = limit};
    return c->status = reserve(c, 16);
}

void code_free(code *c) {
    heap_free(c->heap, c->instrs);
    c->instrs = NULL;
}

int32_t code_add(code *c, mat_instr instr) {
    if (c->status != MAT_OK) return 0;
    int32_t found = *slot_of(c, &instr);
    if (found) return found - 1;
    if (c->count == c->limit)
        c->status = fail(MAT_ERR_PARSE, "the expression has more than %d values", MAT_MAX_EXPRESSION_NODES);
    else if (c->count == c->capacity)
        c->status = reserve(c, 2 * c->capacity);
    if (c->status != MAT_OK) return 0;
    c->instrs[c->count] = instr;
    *slot_of(c, &instr) = ++c->count;
    return c->count - 1;
}
