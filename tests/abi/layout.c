/* The released layout of every public struct on 64-bit systems. Lines are added here, and only a size that
 * may grow is ever changed. */
#include <mat/backend.h>
#include <mat/mat.h>
#include <mat/work_attention.h>
#include <mat/work_linalg.h>
#include <mat/work_order.h>
#include <mat/work_packed.h>

#define FIELD(type, name, offset, bytes) \
    _Static_assert(offsetof(type, name) == offset && sizeof((type *)0)->name == bytes, #type "." #name " has changed")
#define FIXED(type, bytes) _Static_assert(sizeof(type) == bytes, #type " stands in arrays and cannot change size")
#define GROWS(type, bytes) _Static_assert(sizeof(type) >= bytes, #type " has shrunk")

FIELD(mat_host, size, 0, 8);
FIELD(mat_host, abi_version, 8, 4);
FIELD(mat_host, set_error, 16, 8);
FIELD(mat_host, alloc, 24, 8);
FIELD(mat_host, free, 32, 8);
FIELD(mat_host, compiled, 40, 8);
FIELD(mat_host, parallel, 48, 8);
GROWS(mat_host, 56);

FIELD(mat_opening, size, 0, 8);
FIELD(mat_opening, device, 8, 8);
FIELD(mat_opening, index, 16, 4);
FIELD(mat_opening, arena, 20, 4);
FIELD(mat_opening, flags, 24, 4);
FIELD(mat_opening, threads, 28, 4);
FIELD(mat_opening, memory_bytes, 32, 8);
FIELD(mat_opening, description, 40, 128);
GROWS(mat_opening, 168);

FIELD(mat_copy_region, size, 0, 8);
FIELD(mat_copy_region, memory, 8, 8);
FIELD(mat_copy_region, offset, 16, 8);
FIELD(mat_copy_region, pitch, 24, 8);
FIELD(mat_copy_region, host, 32, 8);
FIELD(mat_copy_region, host_pitch, 40, 8);
FIELD(mat_copy_region, width, 48, 8);
FIELD(mat_copy_region, height, 56, 8);
FIELD(mat_copy_region, blocking, 64, 4);
GROWS(mat_copy_region, 72);

FIELD(mat_backend, size, 0, 8);
FIELD(mat_backend, abi_major, 8, 4);
FIELD(mat_backend, abi_minor, 12, 4);
FIELD(mat_backend, name, 16, 8);
FIELD(mat_backend, device_count, 24, 8);
FIELD(mat_backend, open, 32, 8);
FIELD(mat_backend, close, 40, 8);
FIELD(mat_backend, alloc, 48, 8);
FIELD(mat_backend, free, 56, 8);
FIELD(mat_backend, write, 64, 8);
FIELD(mat_backend, read, 72, 8);
FIELD(mat_backend, synchronize, 80, 8);
FIELD(mat_backend, compile, 88, 8);
FIELD(mat_backend, release_kernel, 96, 8);
FIELD(mat_backend, launch, 104, 8);
FIELD(mat_backend, routine, 112, 8);
FIELD(mat_backend, set_threads, 120, 8);
FIELD(mat_backend, parallel, 128, 8);
FIELD(mat_backend, alloc_pinned, 136, 8);
FIELD(mat_backend, free_pinned, 144, 8);
FIELD(mat_backend, map, 152, 8);
FIELD(mat_backend, unmap, 160, 8);
FIELD(mat_backend, get_stream, 168, 8);
FIELD(mat_backend, set_stream, 176, 8);
FIELD(mat_backend, order_streams, 184, 8);
FIELD(mat_backend, capture_begin, 192, 8);
FIELD(mat_backend, capture_node, 200, 8);
FIELD(mat_backend, capture_end, 208, 8);
FIELD(mat_backend, capture_launch, 216, 8);
FIELD(mat_backend, work, 224, 8);
FIELD(mat_backend, mark, 232, 8);
FIELD(mat_backend, time_between, 240, 8);
FIELD(mat_backend, release_mark, 248, 8);
GROWS(mat_backend, 256);

FIELD(mat_profile_event, size, 0, 8);
FIELD(mat_profile_event, name, 8, 8);
FIELD(mat_profile_event, result, 16, 8);
FIELD(mat_profile_event, node, 24, 8);
FIELD(mat_profile_event, start, 32, 8);
FIELD(mat_profile_event, duration, 40, 8);
FIELD(mat_profile_event, bytes, 48, 8);
FIELD(mat_profile_event, flops, 56, 8);
FIELD(mat_profile_event, on_host, 64, 4);
FIELD(mat_profile_event, reserved, 68, 4);
GROWS(mat_profile_event, 72);

FIELD(mat_stats, size, 0, 8);
FIELD(mat_stats, allocations, 8, 8);
FIELD(mat_stats, bytes_in_use, 16, 8);
FIELD(mat_stats, bytes_cached, 24, 8);
FIELD(mat_stats, bytes_peak, 32, 8);
FIELD(mat_stats, launches, 40, 8);
FIELD(mat_stats, compiles, 48, 8);
FIELD(mat_stats, host_fallbacks, 56, 8);
GROWS(mat_stats, 64);

FIELD(mat_file_options, size, 0, 8);
FIELD(mat_file_options, skip_rows, 8, 8);
FIELD(mat_file_options, format, 16, 4);
FIELD(mat_file_options, delimiter, 20, 4);
FIELD(mat_file_options, decimal, 24, 4);
FIELD(mat_file_options, header, 28, 4);
FIELD(mat_file_options, flags, 32, 4);
FIELD(mat_file_options, reserved, 36, 4);
FIELD(mat_file_options, column_count, 40, 8);
FIELD(mat_file_options, columns, 48, 8);
FIELD(mat_file_options, column_names, 56, 8);
GROWS(mat_file_options, 64);

FIELD(mat_tensor_info, size, 0, 8);
FIELD(mat_tensor_info, type, 8, 8);
FIELD(mat_tensor_info, dtype, 16, 4);
FIELD(mat_tensor_info, rank, 20, 4);
FIELD(mat_tensor_info, shape, 24, 8);
GROWS(mat_tensor_info, 32);

FIELD(mat_graph_info, size, 0, 8);
FIELD(mat_graph_info, recorded_nodes, 8, 8);
FIELD(mat_graph_info, recorded_launches, 16, 8);
FIELD(mat_graph_info, recorded_bytes, 24, 8);
FIELD(mat_graph_info, nodes, 32, 8);
FIELD(mat_graph_info, launches, 40, 8);
FIELD(mat_graph_info, bytes, 48, 8);
GROWS(mat_graph_info, 56);

FIELD(mat_operand, memory, 0, 8);
FIELD(mat_operand, offset, 8, 8);
FIELD(mat_operand, rows, 16, 8);
FIELD(mat_operand, cols, 24, 8);
FIELD(mat_operand, row_stride, 32, 8);
FIELD(mat_operand, col_stride, 40, 8);
FIELD(mat_operand, scalar, 48, 8);
FIELD(mat_operand, dtype, 56, 4);
FIELD(mat_operand, reserved, 60, 4);
FIXED(mat_operand, 64);

FIELD(mat_instr, op, 0, 2);
FIELD(mat_instr, dtype, 2, 1);
FIELD(mat_instr, varies, 3, 1);
FIELD(mat_instr, args, 4, 12);
FIELD(mat_instr, bits, 16, 8);
FIXED(mat_instr, 24);

FIELD(mat_program, size, 0, 8);
FIELD(mat_program, instrs, 8, 8);
FIELD(mat_program, instr_count, 16, 4);
FIELD(mat_program, operand_count, 20, 4);
FIELD(mat_program, reduces, 24, 4);
GROWS(mat_program, 32);

FIELD(mat_launch, size, 0, 8);
FIELD(mat_launch, name, 8, 8);
FIELD(mat_launch, flags, 16, 4);
FIELD(mat_launch, rows, 24, 8);
FIELD(mat_launch, cols, 32, 8);
FIELD(mat_launch, operands, 40, 8);
FIELD(mat_launch, batch, 48, 8);
FIELD(mat_launch, batch_rank, 56, 8);
GROWS(mat_launch, 64);

FIELD(mat_batch_axis, length, 0, 8);
FIELD(mat_batch_axis, steps, 8, 8);
FIXED(mat_batch_axis, 16);

FIELD(mat_work, size, 0, 8);
FIELD(mat_work, name, 8, 8);
FIELD(mat_work, flags, 16, 4);
FIELD(mat_work, kind, 20, 4);
FIELD(mat_work, operands, 24, 8);
FIELD(mat_work, input_count, 32, 4);
FIELD(mat_work, output_count, 36, 4);
FIELD(mat_work, batch, 40, 8);
FIELD(mat_work, batch_rank, 48, 8);
FIELD(mat_work, parameters, 56, 8);
GROWS(mat_work, 64);

FIELD(mat_scan_parameters, size, 0, 8);
FIELD(mat_scan_parameters, op, 8, 4);
FIELD(mat_scan_parameters, reserved, 12, 4);
GROWS(mat_scan_parameters, 16);

FIELD(mat_routine, size, 0, 8);
FIELD(mat_routine, name, 8, 8);
FIELD(mat_routine, flags, 16, 4);
FIELD(mat_routine, kind, 20, 4);
FIELD(mat_routine, a, 24, 64);
FIELD(mat_routine, b, 88, 64);
FIELD(mat_routine, c, 152, 64);
FIELD(mat_routine, bias, 216, 64);
FIELD(mat_routine, has_bias, 280, 4);
FIELD(mat_routine, activation, 284, 4);
FIELD(mat_routine, tf32, 288, 4);
FIELD(mat_routine, batch, 296, 8);
FIELD(mat_routine, a_step, 304, 8);
FIELD(mat_routine, b_step, 312, 8);
FIELD(mat_routine, c_step, 320, 8);
FIELD(mat_routine, top, 328, 8);
FIELD(mat_routine, left, 336, 8);
FIELD(mat_routine, alpha, 344, 8);
FIELD(mat_routine, beta, 352, 8);
FIELD(mat_routine, m, 360, 8);
FIELD(mat_routine, n, 368, 8);
FIELD(mat_routine, k, 376, 8);
FIELD(mat_routine, lda, 384, 8);
FIELD(mat_routine, ldb, 392, 8);
FIELD(mat_routine, ldc, 400, 8);
FIELD(mat_routine, transpose_a, 408, 4);
FIELD(mat_routine, transpose_b, 412, 4);
FIELD(mat_routine, upper, 416, 4);
FIELD(mat_routine, right, 420, 4);
FIELD(mat_routine, unit, 424, 4);
GROWS(mat_routine, 432);

FIELD(mat_triangle_parameters, size, 0, 8);
FIELD(mat_triangle_parameters, upper, 8, 4);
FIELD(mat_triangle_parameters, unit, 12, 4);
GROWS(mat_triangle_parameters, 16);

FIELD(mat_quantile_options, size, 0, 8);
FIELD(mat_quantile_options, axes, 8, 8);
FIELD(mat_quantile_options, axis_count, 16, 4);
FIELD(mat_quantile_options, keep_axes, 20, 4);
FIELD(mat_quantile_options, skip_nan, 24, 4);
FIELD(mat_quantile_options, method, 28, 4);
GROWS(mat_quantile_options, 32);

FIELD(mat_categorical_options, size, 0, 8);
FIELD(mat_categorical_options, logits, 8, 4);
FIELD(mat_categorical_options, reserved, 12, 4);
FIELD(mat_categorical_options, temperature, 16, 8);
FIELD(mat_categorical_options, top_k, 24, 8);
FIELD(mat_categorical_options, top_p, 32, 8);
GROWS(mat_categorical_options, 40);

FIELD(mat_sort_parameters, size, 0, 8);
FIELD(mat_sort_parameters, first, 8, 8);
FIELD(mat_sort_parameters, settled, 16, 8);
FIELD(mat_sort_parameters, descending, 24, 4);
FIELD(mat_sort_parameters, reserved, 28, 4);
GROWS(mat_sort_parameters, 32);

FIELD(mat_search_parameters, size, 0, 8);
FIELD(mat_search_parameters, right, 8, 4);
FIELD(mat_search_parameters, reserved, 12, 4);
GROWS(mat_search_parameters, 16);

FIELD(mat_index, kind, 0, 4);
FIELD(mat_index, start, 8, 8);
FIELD(mat_index, stop, 16, 8);
FIELD(mat_index, step, 24, 8);
FIELD(mat_index, array, 32, 8);
FIXED(mat_index, 40);

FIELD(mat_reduce_options, size, 0, 8);
FIELD(mat_reduce_options, axes, 8, 8);
FIELD(mat_reduce_options, axis_count, 16, 4);
FIELD(mat_reduce_options, keep_axes, 20, 4);
FIELD(mat_reduce_options, dtype, 24, 4);
FIELD(mat_reduce_options, reserved, 28, 4);
FIELD(mat_reduce_options, ddof, 32, 8);
GROWS(mat_reduce_options, 40);

FIELD(mat_attention_parameters, size, 0, 8);
FIELD(mat_attention_parameters, scale, 8, 8);
FIELD(mat_attention_parameters, group, 16, 8);
FIELD(mat_attention_parameters, causal, 24, 4);
FIELD(mat_attention_parameters, tf32, 28, 4);
GROWS(mat_attention_parameters, 32);

FIELD(mat_attention_options, size, 0, 8);
FIELD(mat_attention_options, mask, 8, 8);
FIELD(mat_attention_options, lengths, 16, 8);
FIELD(mat_attention_options, causal, 24, 4);
FIELD(mat_attention_options, has_scale, 28, 4);
FIELD(mat_attention_options, scale, 32, 8);
GROWS(mat_attention_options, 40);

FIELD(mat_packed_info, size, 0, 8);
FIELD(mat_packed_info, device, 8, 8);
FIELD(mat_packed_info, inputs, 16, 8);
FIELD(mat_packed_info, outputs, 24, 8);
FIELD(mat_packed_info, group, 32, 8);
FIELD(mat_packed_info, bytes, 40, 8);
FIELD(mat_packed_info, dtype, 48, 4);
FIELD(mat_packed_info, bits, 52, 4);
FIELD(mat_packed_info, flags, 56, 4);
FIELD(mat_packed_info, reserved, 60, 4);
GROWS(mat_packed_info, 64);

FIELD(mat_packed_layout, inputs, 0, 8);
FIELD(mat_packed_layout, outputs, 8, 8);
FIELD(mat_packed_layout, group, 16, 8);
FIELD(mat_packed_layout, depth, 24, 8);
FIELD(mat_packed_layout, height, 32, 4);
FIELD(mat_packed_layout, bits, 36, 4);
FIELD(mat_packed_layout, dtype, 40, 4);
FIELD(mat_packed_layout, flags, 44, 4);
FIXED(mat_packed_layout, 48);

FIELD(mat_packed_question, size, 0, 8);
FIELD(mat_packed_question, layout, 8, 8);
GROWS(mat_packed_question, 16);

FIELD(mat_packed_parameters, size, 0, 8);
FIELD(mat_packed_parameters, layout, 8, 48);
FIELD(mat_packed_parameters, activation, 56, 4);
FIELD(mat_packed_parameters, reserved, 60, 4);
GROWS(mat_packed_parameters, 64);
