#include "core/error.h"
#include "device/device.h"
#include "fn/plan.h"

static bool same_program(const mat_program *a, const mat_program *b) {
    return a->instr_count == b->instr_count && a->reduces == b->reduces &&
           !memcmp(a->instrs, b->instrs, (size_t)a->instr_count * sizeof *a->instrs);
}

mat_status kernel_intern(plan_kernel **out, mat_device *device, const mat_program *program) {
    plan_kernel *k = device->plans.kernels;
    while (k && !same_program(&k->program, program)) k = k->next;
    if (!k) {
        size_t bytes = (size_t)program->instr_count * sizeof(mat_instr);
        k = heap_alloc(device, sizeof *k + bytes);
        if (!k) return MAT_ERR_MEMORY;
        *k = (plan_kernel){.next = device->plans.kernels, .link = &device->plans.kernels, .program = *program};
        k->program.instrs = memcpy(k->instrs, program->instrs, bytes);
        if (k->next) k->next->link = &k->next;
        *k->link = k;
    }
    k->refs++;
    *out = k;
    return MAT_OK;
}

static uint8_t turn_axes(unsigned axes) { return (uint8_t)((axes << 1 | axes >> 1) & MAT_VARIES_BOTH); }

mat_status kernel_turned(plan_kernel **out, mat_device *device, const plan_kernel *k) {
    mat_program program = k->program;
    mat_instr *instrs = heap_alloc(device, (size_t)program.instr_count * sizeof *instrs);
    if (!instrs) return MAT_ERR_MEMORY;
    for (int32_t i = 0; i < program.instr_count; i++) {
        instrs[i] = k->instrs[i];
        instrs[i].varies = turn_axes(instrs[i].varies);
        if (instrs[i].op == MAT_OP_ROW || instrs[i].op == MAT_OP_COL) instrs[i].op ^= MAT_OP_ROW ^ MAT_OP_COL;
    }
    program.instrs = instrs;
    program.reduces = turn_axes(program.reduces);
    mat_status status = kernel_intern(out, device, &program);
    heap_free(device, instrs);
    return status;
}

void kernel_release(mat_device *device, plan_kernel *k) {
    if (!k || --k->refs) return;
    *k->link = k->next;
    if (k->next) k->next->link = k->link;
    if (k->compiled && !device->forked) device->backend.release_kernel(device->queue, k->compiled);
    if (k->compiled_for_host) device->host->backend.release_kernel(device->host->queue, k->compiled_for_host);
    heap_free(device, k);
}
