/* Writes a kernel's source. All that comes from the program is numbers: no text of an expression reaches it. */
#include "gpu/kernel.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    uint8_t op, dtype;
    const char *wrapping, *result, *body;
} primitives[] = {
#define ROW(dtype, T, W, op, result, body) {MAT_OP_##op, dtype, #W, #result, body},
#define PRIMITIVE(op, types, arity, result, ...) types(ROW, op, result, #__VA_ARGS__)
#define ELEMENTARY(op, name, arity, accuracy) \
    FLOATS(ROW, op, T, arity > 1 ? "return " #name "(a, b);" : "return " #name "(a);")
#include "common/primitives.def"
};

typedef struct {
    text *t;
    const gpu_kernel *kernel;
    const layout *layout;
    const mat_program *program;
    const mat_instr *instrs;
    bool *shared; /* The values that are members of a struct. The rest are local variables. */
    bool is_nvidias;
} source_writer;

#define EACH_INSTR(w, i) for (int32_t i = 0; i < (w)->program->instr_count; i++)

typedef struct {
    char chars[96];
} phrase;

#define PHRASE(p, ...) snprintf((p).chars, sizeof(p).chars, __VA_ARGS__)

static bool in_line(const source_writer *w, int32_t i) { return is_line_value(w->program, &w->instrs[i]); }
static mat_dtype type_of(const source_writer *w, int32_t i) { return w->instrs[i].dtype; }
static const char *type_name(const source_writer *w, int32_t i) { return kernel_type(type_of(w, i)); }

static phrase value_name(const source_writer *w, int32_t i) {
    phrase p = {"0"};
    if (i >= 0) PHRASE(p, "%sv%d", !w->shared[i] ? "" : in_line(w, i) ? "l->" : "e->", i);
    return p;
}

/* The operand's first element in the first member. */
static phrase origin(const source_writer *w, const mat_instr *instr) {
    const operand_info *info = &w->kernel->operands[instr->bits];
    phrase p;
    PHRASE(p, "BASE(%s, p%d, %d)", kernel_type(instr->dtype), info->pointer, info->word);
    return p;
}

/* The same in the member of line `l`. */
static phrase base(const source_writer *w, const mat_instr *instr) {
    phrase p = origin(w, instr);
    if (w->layout->batch) PHRASE(p, "(%.48s + travel(l->member, %d, a))", origin(w, instr).chars, (int)instr->bits);
    return p;
}

/* The operand's stride along an axis, as a constant where that is known. */
static phrase stride(const source_writer *w, const mat_instr *instr, unsigned axis) {
    access_kind access = w->layout->access[instr->bits];
    bool across = axis == MAT_VARIES_COLS;
    phrase p = {"0"};
    if (!(instr->varies & axis) || (across && access == ACCESS_REPEATED)) return p;
    if (across && access == ACCESS_ADJACENT) return (phrase){"1"};
    PHRASE(p, "WORD(%d)", w->kernel->operands[instr->bits].word + 1 + across);
    return p;
}

static int word_bytes(const mat_instr *instr, int lanes) { return dtype_size(instr->dtype) * lanes; }

static int tile_number(const source_writer *w, const mat_instr *instr) {
    int number = 0;
    for (uint64_t i = 0; i < instr->bits; i++) number += w->layout->access[i] == ACCESS_TILED;
    return number;
}

static void write_primitives(const source_writer *w) {
    bool used[OPCODE_CAPACITY][DTYPE_END] = {{false}};
    EACH_INSTR(w, i) {
        const mat_instr *instr = &w->instrs[i];
        if (instr->args[0] >= 0)
            used[is_reduction(instr->op) ? reduction_primitive(instr->op) : instr->op][type_of(w, instr->args[0])] =
                true;
    }
    for (int i = 0; i < COUNT_OF(primitives); i++) {
        if (!used[primitives[i].op][primitives[i].dtype]) continue;
        const char *type = kernel_type(primitives[i].dtype),
                   *result = *primitives[i].result == 'T' ? type : primitives[i].result;
        put(w->t, "INLINE %s op%d_%s(%s a, %s b, %s c) {\n    typedef %s T;\n    typedef %s W;\n    %s\n}\n", result,
            primitives[i].op, type, type, type, type, type, primitives[i].wrapping, primitives[i].body);
    }
}

static void write_struct(const source_writer *w, bool line) {
    put(w->t, "typedef struct {\n    %s;\n", line ? "gpu_member member" : "b8 unused");
    EACH_INSTR(w, i)
        if (in_line(w, i) == line && w->instrs[i].op != MAT_OP_STORE && w->shared[i])
            put(w->t, "    %s v%d;\n", type_name(w, i), i);
    put(w->t, "} %s;\n", line ? "line" : "element");
}

/* The bits of the type's highest or lowest value. */
static uint64_t extreme(mat_dtype dtype, bool highest) {
    int bits = 8 * dtype_size(dtype);
    uint64_t sign = (uint64_t)1 << (bits - 1);
    if (dtype_is_float(dtype)) return (dtype == MAT_F32 ? 0x7f800000 : 0x7ff0000000000000) | (highest ? 0 : sign);
    if (dtype_is_signed(dtype)) return highest ? sign - 1 : -sign;
    return !highest ? 0 : dtype == MAT_BOOL ? 1 : sign - 1 + sign;
}

static bool reads_signs(const source_writer *w) {
    EACH_INSTR(w, i)
        if (w->instrs[i].op == MAT_OP_COPYSIGN) return true;
    return false;
}

static void write_cast(const source_writer *w, mat_dtype to, mat_dtype from, const char *x) {
    const char *name = kernel_type(to);
    if (from == MAT_F16 && reads_signs(w)) /* A GPU's own conversion drops that of a NaN. */
        put(w->t, "f32_from_bits(f32_bits(f16_to_f32(%s)) | (u32)(%s >> 15) << 31)", x, x);
    else if (dtype_is_half(from))
        put(w->t, "%s_to_f32(%s)", kernel_type(from), x);
    else if (dtype_is_half(to))
        put(w->t, from == MAT_F64 ? "f32_to_%s(f64_to_odd_f32(%s))" : "f32_to_%s(%s)", name, x);
    else if (to == MAT_BOOL)
        put(w->t, "%s != 0", x);
    else if (dtype_is_float(from) && !dtype_is_float(to))
        put(w->t, "SATURATE(%s, %s, %s, (%s)0x%" PRIx64 "UL, (%s)0x%" PRIx64 "UL)", name, kernel_type(from), x, name,
            extreme(to, false), name, extreme(to, true));
    else
        put(w->t, "(%s)%s", name, x);
}

static void write_line_element(const source_writer *w, const mat_instr *instr) {
    put(w->t, "%s[row * %s + col * %s]", base(w, instr).chars, stride(w, instr, MAT_VARIES_ROWS).chars,
        stride(w, instr, MAT_VARIES_COLS).chars);
}

static bool compares_order(int op) {
    return op == MAT_OP_LESS || op == MAT_OP_LESS_EQUAL || op == MAT_OP_MINIMUM || op == MAT_OP_MAXIMUM ||
           op == MAT_OP_FMIN || op == MAT_OP_FMAX;
}

/* NVIDIA's assembler settles an `f32` comparison whose signs it knows, such as `abs(x) >= 0`, as if there were no NaN.
 * So one side takes in a zero that it cannot know. That is free for a side which is the same throughout. */
static void veil(phrase *x) {
    const phrase bare = *x;
    PHRASE(*x, "f32_from_bits(f32_bits(%.24s) | (u32)(a.g.rows >> 63))", bare.chars);
}

static void write_expression(const source_writer *w, int32_t i) {
    const mat_instr *instr = &w->instrs[i];
    phrase a = value_name(w, instr->args[0]), b = value_name(w, instr->args[1]), c = value_name(w, instr->args[2]);
    if (w->is_nvidias && compares_order(instr->op) && type_of(w, instr->args[0]) == MAT_F32)
        veil(w->instrs[instr->args[0]].varies ? &b : &a);
    switch (instr->op) {
    case MAT_OP_LOAD: write_line_element(w, instr); break;
    case MAT_OP_BROADCAST: put(w->t, "%s", a.chars); break;
    case MAT_OP_CAST: write_cast(w, instr->dtype, type_of(w, instr->args[0]), a.chars); break;
    case MAT_OP_ROW: put(w->t, "row"); break;
    case MAT_OP_COL: put(w->t, "col"); break;
    case MAT_OP_WHERE: put(w->t, "%s ? %s : %s", a.chars, b.chars, c.chars); break;
    case MAT_OP_GATHER:
        put(w->t, "GATHER(%s, %s, %d, %s, %s)", type_name(w, i), origin(w, instr).chars,
            w->kernel->operands[instr->bits].word, a.chars, b.chars);
        break;
    default:
        if (is_reduction(instr->op))
            put(w->t, "p.%c%d", is_arg_reduction(instr->op) ? 'i' : 'v', i);
        else
            put(w->t, "op%d_%s(%s, %s, %s)", instr->op, type_name(w, instr->args[0]), a.chars, b.chars, c.chars);
    }
}

static bool repeats_constant(const source_writer *w, const mat_instr *instr) {
    return instr->op == MAT_OP_BROADCAST && w->instrs[instr->args[0]].op == MAT_OP_CONSTANT;
}

/* Memory may hold any byte that is not 0 for true, and the primitives count on 1. */
static bool fetches_bool(const mat_instr *instr) {
    return instr->dtype == MAT_BOOL &&
           (instr->op == MAT_OP_LOAD || instr->op == MAT_OP_GATHER || instr->op == MAT_OP_SCALAR);
}

static void write_assignment(const source_writer *w, int32_t i) {
    const mat_instr *instr = &w->instrs[i];
    phrase target = value_name(w, i);
    if (!w->shared[i]) put(w->t, "        %s %s;\n", type_name(w, i), target.chars);
    if (repeats_constant(w, instr)) instr = &w->instrs[instr->args[0]];
    if (instr->op == MAT_OP_CONSTANT) {
        put(w->t, "        FROM_BITS(%s, %s, 0x%" PRIx64 "UL)\n", type_name(w, i), target.chars, instr->bits);
    } else if (instr->op == MAT_OP_SCALAR) {
        put(w->t, "        FROM_BITS(%s, %s, a.words[%d])\n", type_name(w, i), target.chars,
            w->kernel->operands[instr->bits].word);
    } else {
        put(w->t, "        %s = ", target.chars);
        write_expression(w, i);
        put(w->t, ";\n");
        if (instr->op == MAT_OP_CHECK) put(w->t, "        if (%s < 0) *fault = 1;\n", target.chars);
    }
    if (fetches_bool(instr)) put(w->t, "        %s = %s != 0;\n", target.chars, target.chars);
}

static void write_access(const source_writer *w, const mat_instr *instr, int32_t i) {
    bool loads = instr->op == MAT_OP_LOAD;
    const char *type = kernel_type(instr->dtype);
    phrase at = base(w, instr), down = stride(w, instr, MAT_VARIES_ROWS), across = stride(w, instr, MAT_VARIES_COLS);
    access_kind access = w->layout->access[instr->bits];
    if (access == ACCESS_DENSE || access == ACCESS_PACKED) {
        put(w->t, "        %s_PACK(%s, word%d, v%d, %s + ", loads ? "LOAD" : "STORE", type,
            word_bytes(instr, w->layout->v), i, at.chars);
        if (access == ACCESS_DENSE)
            put(w->t, "at->flat)\n");
        else
            put(w->t, "offset_of(at->row[0], %s, at->col[0], 1))\n", down.chars);
    } else if (access == ACCESS_TILED) {
        put(w->t, "        %s_TILED(%s, %d, v%d)\n", loads ? "LOAD" : "STORE", type, tile_number(w, instr), i);
    } else if (loads) {
        put(w->t, "        EACH_GIVEN(i) e[i].v%d = AT_LANE(i, %s, %s, %s);\n", i, at.chars, down.chars, across.chars);
    } else {
        put(w->t, "        EACH_GIVEN(i) AT_LANE(i, %s, %s, %s) = e[i].v%d;\n", at.chars, down.chars, across.chars, i);
    }
    if (fetches_bool(instr)) put(w->t, "        EACH_GIVEN(i) e[i].v%d = e[i].v%d != 0;\n", i, i);
}

typedef enum { PART_LOADS, PART_ELEMENT, PART_LINE } program_part;

static void write_stages(const source_writer *w, program_part part) {
    for (int32_t stage = 0; stage < w->kernel->stage_count; stage++) {
        if (part == PART_LINE)
            put(w->t, "    if (stage == %d) {\n", stage);
        else
            put(w->t, "    if (from <= %d && %d <= to) {\n", stage, stage);
        EACH_INSTR(w, i) {
            int op = w->instrs[i].op;
            program_part own = in_line(w, i) ? PART_LINE : op == MAT_OP_LOAD ? PART_LOADS : PART_ELEMENT;
            if (own != part || op == MAT_OP_STORE || w->kernel->stages[i] != stage) continue;
            if (part == PART_LOADS)
                write_access(w, &w->instrs[i], i);
            else
                write_assignment(w, i);
        }
        put(w->t, "    }\n");
    }
    put(w->t, "}\n");
}

static void write_stores(const source_writer *w, bool line) {
    EACH_INSTR(w, i) {
        const mat_instr *instr = &w->instrs[i];
        if (instr->op != MAT_OP_STORE || in_line(w, i) != line) continue;
        if (!line) {
            write_access(w, instr, instr->args[0]);
            continue;
        }
        put(w->t, "    ");
        write_line_element(w, instr);
        put(w->t, " = %s;\n", value_name(w, instr->args[0]).chars);
    }
    put(w->t, "}\n");
}

#define EACH_REDUCTION(w, i) \
    EACH_INSTR(w, i)         \
        if (is_reduction((w)->instrs[i].op))

static mat_dtype reduced_type(const source_writer *w, int32_t i) { return type_of(w, w->instrs[i].args[0]); }
static bool has_index(const source_writer *w, int32_t i) { return is_arg_reduction(w->instrs[i].op); }

static void write_partial(const source_writer *w) {
    put(w->t, "typedef struct {\n%s", w->kernel->partial_bytes ? "" : "    b8 unused;\n");
    EACH_REDUCTION(w, i) {
        put(w->t, "    %s v%d;\n", kernel_type(reduced_type(w, i)), i);
        if (has_index(w, i)) put(w->t, "    idx i%d;\n", i);
    }
    put(w->t, "} partial;\nINLINE partial identity(void) {\n    partial p = {0};\n");
    EACH_REDUCTION(w, i) {
        int op = reduction_primitive(w->instrs[i].op);
        if (op == MAT_OP_MULTIPLY) put(w->t, "    p.v%d = 1;\n", i);
        if (op == MAT_OP_MINIMUM || op == MAT_OP_MAXIMUM)
            put(w->t, "    FROM_BITS(%s, p.v%d, 0x%" PRIx64 "UL)\n", kernel_type(reduced_type(w, i)), i,
                extreme(reduced_type(w, i), op == MAT_OP_MINIMUM));
        if (has_index(w, i))
            put(w->t, "    p.i%d = (idx)0x%" PRIx64 "UL;\n", i, extreme(w->layout->wide ? MAT_I64 : MAT_I32, true));
    }
    put(w->t, "    return p;\n}\nINLINE partial contribution(int stage, const element *e, idx index) {\n    partial p "
              "= identity();\n");
    EACH_REDUCTION(w, i) {
        put(w->t, "    if (stage == %d) p.v%d = %s;\n", w->kernel->stages[i] - 1, i,
            value_name(w, w->instrs[i].args[0]).chars);
        if (has_index(w, i)) put(w->t, "    p.i%d = index;\n", i);
    }
    put(w->t, "    return p;\n}\n");
}

static void write_merge(const source_writer *w, const char *name, bool in_order) {
    put(w->t, "INLINE partial %s(int stage, partial p, partial q) {\n", name);
    EACH_REDUCTION(w, i) {
        int op = reduction_primitive(w->instrs[i].op), stage = w->kernel->stages[i] - 1;

        if (has_index(w, i) && in_order)
            put(w->t, "    if (stage == %d && p.v%d == p.v%d && !(p.v%d %c= q.v%d)) p.v%d = q.v%d, p.i%d = q.i%d;\n",
                stage, i, i, i, op == MAT_OP_MINIMUM ? '<' : '>', i, i, i, i, i);
        else if (has_index(w, i))
            put(w->t,
                "    if (stage == %d && OUTRANKS(q.v%d, q.i%d, p.v%d, p.i%d, %c)) p.v%d = q.v%d, p.i%d = q.i%d;\n",
                stage, i, i, i, i, op == MAT_OP_MINIMUM ? '<' : '>', i, i, i, i);
        else
            put(w->t, "    if (stage == %d) p.v%d = op%d_%s(p.v%d, q.v%d, 0);\n", stage, i, op, type_name(w, i), i, i);
    }
    put(w->t, "    return p;\n}\n");
}

static void write_exchange(const source_writer *w) {
    put(w->t, "#if HAS_PTX\nINLINE partial exchange(int stage, partial p, i32 distance) {\n");
    EACH_REDUCTION(w, i) {
        put(w->t, "    if (stage == %d) EXCHANGE(%s, v%d)\n", w->kernel->stages[i] - 1, kernel_type(reduced_type(w, i)),
            i);
        if (has_index(w, i)) put(w->t, "    if (stage == %d) EXCHANGE(idx, i%d)\n", w->kernel->stages[i] - 1, i);
    }
    put(w->t, "    return p;\n}\n#endif\n");
}

static void write_functions(const source_writer *w) {
    put(w->t,
        "INLINE void load(int from, int to, element *e, const line *l, const place *at, int lanes, PARAMETERS) {\n");
    write_stages(w, PART_LOADS);
    put(w->t, "INLINE void compute(int from, int to, element *e, const line *l, idx row, idx col, PARAMETERS) {\n");
    write_stages(w, PART_ELEMENT);
    put(w->t, "INLINE void store(const element *e, const line *l, const place *at, int lanes, PARAMETERS) {\n");
    write_stores(w, false);
    put(w->t, "INLINE void compute_line(int stage, line *l, partial p, idx index, PARAMETERS) {\n    const idx row = "
              "index, col = index;\n");
    write_stages(w, PART_LINE);
    put(w->t,
        "INLINE void store_line(const line *l, idx index, PARAMETERS) {\n    const idx row = index, col = index;\n");
    write_stores(w, true);
    put(w->t, "INLINE void move_tiles(area t, const line *l, PARAMETERS) {\n");
    EACH_INSTR(w, i) {
        const mat_instr *instr = &w->instrs[i];
        if (instr->op == MAT_OP_STORE && w->layout->access[instr->bits] == ACCESS_TILED)
            put(w->t, "    FLUSH(%s, %d, %s)\n", type_name(w, i), tile_number(w, instr), origin(w, instr).chars);
        if (instr->op == MAT_OP_LOAD && w->layout->access[instr->bits] == ACCESS_TILED)
            put(w->t, "    STAGE(%s, word%d, %d, %s, %s)\n", type_name(w, i), word_bytes(instr, w->layout->stage_v),
                tile_number(w, instr), base(w, instr).chars, stride(w, instr, MAT_VARIES_COLS).chars);
    }
    put(w->t, "}\n");
}

void write_prelude(text *t, const gpu_queue *q, const layout *l, int32_t operand_count, int32_t pointer_count,
                   int32_t word_count) {
    const struct {
        const char *name;
        int value;
    } constants[] = {
        {"HAS_F64", q->limits.has_f64},
        {"HAS_PTX", q->limits.shuffles},
        {"OPERANDS", operand_count},
        {"WORDS", word_count},
        {"BATCH", l->batch},
        {"SPANS", l->spans},
        {"THREADS", l->threads},
        {"GROUP", l->group},
        {"V", l->v},
        {"U", l->u},
        {"WRAPS", l->wraps},
        {"RESIDENT", l->resident},
        {"TILES", l->tiles},
        {"TILE_BYTES", l->tile_bytes},
        {"FIXED_ROWS", l->fixed_rows},
        {"FIXED_COLS", l->fixed_cols},
        {"STAGE_V", l->stage_v},
        {"STAGE_U", l->stage_u},
        {"STAGE_WRAPS", l->stage_wraps},
    };
    for (int i = 0; i < COUNT_OF(constants); i++) put(t, "#define %s %d\n", constants[i].name, constants[i].value);
    put(t, "#define POINTERS");
    for (int32_t i = 0; i < pointer_count; i++) put(t, " GLOBAL char *p%d,", i);
    put(t, "\n#define POINTER_NAMES");
    for (int32_t i = 0; i < pointer_count; i++) put(t, " p%d,", i);
    put(t, "\n%stypedef %s idx;\n%s%s%s", q->driver->dialect, l->wide ? "i64" : "i32", text_of_numerics,
        text_of_geometry, text_of_access);
}

/* Compilers take minutes over a struct of a thousand members, so the structs have only the values that pass from one
 * generated function or stage to another. */
static void find_shared(const source_writer *w) {
    EACH_INSTR(w, i) {
        const mat_instr *instr = &w->instrs[i];
        w->shared[i] = instr->op == MAT_OP_LOAD;
        for (int k = 0; k < 3 && instr->args[k] >= 0 && !repeats_constant(w, instr); k++) {
            int32_t used = instr->args[k];
            w->shared[used] |= instr->op == MAT_OP_STORE || in_line(w, used) != in_line(w, i) ||
                               w->kernel->stages[used] != w->kernel->stages[i];
        }
    }
}

void write_program(text *t, const gpu_queue *q, const gpu_kernel *k, const layout *l) {
    static const char *const skeletons[] = {[SKELETON_FLAT] = text_of_flat,
                                            [SKELETON_TILED] = text_of_tiled,
                                            [SKELETON_ROWS] = text_of_rows,
                                            [SKELETON_COLUMNS] = text_of_columns};
    source_writer w = {t,
                       k,
                       l,
                       k->program,
                       k->program->instrs,
                       alloc_zeroed(NULL, (size_t)k->program->instr_count),
                       q->limits.shuffles};
    t->failed |= !w.shared;
    if (!w.shared) return;
    find_shared(&w);
    write_prelude(t, q, l, k->program->operand_count, k->pointer_count, k->word_count);
    put(t, "#define STAGES %d\n#define MULTIPASS %d\n", k->stage_count, k->multipass);
    write_primitives(&w);
    write_struct(&w, false);
    write_struct(&w, true);
    write_partial(&w);
    write_merge(&w, "merge", false);
    /* PoCL 6 without its optimiser aborts on the shorter test, so only NVIDIA's compilers get it. */
    write_merge(&w, "append", w.is_nvidias);
    write_exchange(&w);
    write_functions(&w);
    bool sweeps = l->skeleton == SKELETON_FLAT || l->skeleton == SKELETON_TILED;
    put(t, "%s%s%s", k->program->reduces ? text_of_reduce : "", sweeps ? text_of_sweep : "", skeletons[l->skeleton]);
    host->free(NULL, w.shared);
}
