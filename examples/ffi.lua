-- libmat from LuaJIT, with no C compiler: luajit ffi.lua
local ffi = require("ffi")

ffi.cdef([[
typedef struct mat_device mat_device;
typedef struct mat_matrix mat_matrix;
typedef struct mat_fn mat_fn;

uint32_t mat_abi_version(void);
const char *mat_last_error(void);
int32_t mat_device_open(mat_device **out, const char *name);
void mat_device_release(mat_device *device);
int32_t mat_from_host(mat_matrix **out, mat_device *device, int32_t dtype, int64_t rows, int64_t cols, const void *data);
int32_t mat_to_host(void *data, size_t capacity, const mat_matrix *x);
void mat_release(mat_matrix *x);
int32_t mat_fn_parse(mat_fn **out, const char *expression);
void mat_fn_release(mat_fn *fn);
int32_t mat_each_op(mat_matrix **out, const mat_matrix *x, const mat_fn *fn);
int32_t mat_matmul(mat_matrix **out, const mat_matrix *x, const mat_matrix *y);
]])
local MAT_F32 = 12

local lib = ffi.load("libmat.so.1")
assert(bit.rshift(lib.mat_abi_version(), 16) == 1, "this binding needs version 1 of the ABI")

local function check(status)
  if status ~= 0 then error(ffi.string(lib.mat_last_error()), 0) end
end

-- Outputs come first and any order of release is safe, so one wrapper hands every handle to the collector.
local function maker(type, release)
  return function(call, ...)
    local out = ffi.new(type .. " *[1]")
    check(call(out, ...))
    return ffi.gc(out[0], release)
  end
end
local new_device = maker("mat_device", lib.mat_device_release)
local new_matrix = maker("mat_matrix", lib.mat_release)
local new_fn = maker("mat_fn", lib.mat_fn_release)

local device = new_device(lib.mat_device_open, "auto")
local x = new_matrix(lib.mat_from_host, device, MAT_F32, 2, 2, ffi.new("float[4]", 1, 2, 3, 4))
local square = new_matrix(lib.mat_matmul, x, x)
local total = new_matrix(lib.mat_each_op, square, new_fn(lib.mat_fn_parse, "x -> sum(x * x)"))

local value = ffi.new("float[1]")
check(lib.mat_to_host(value, ffi.sizeof(value), total))
print("sum of squares: " .. value[0])
print("a mistake gives: " .. select(2, pcall(new_fn, lib.mat_fn_parse, "x -> maximun(x, 0)")))
