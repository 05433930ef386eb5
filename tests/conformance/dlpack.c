/* Who owns a tensor, and when. The Python tests hold the tensors' layout to other libraries' own. */
#include "../../lib/interop/tensor.h"
#include "support/samples.h"

static void require_dlpack(void) {
    if (mat_dlpack_device(&(int32_t){0}, &(int32_t){0}, device) == MAT_ERR_UNSUPPORTED)
        skip_test("DLPack has no name for this device");
}

static void count_deletion(dl_versioned *tensor) { count_call(tensor->context); }

TEST(dlpack, a_tensor_outlives_its_matrix) {
    require_dlpack();
    sample x = floats(5, 7);
    int mark = kept_count();
    mat_matrix *view = NEW(mat_view_transpose, NEW(mat_view_slice, NEW(mat_copy, x.m), 1, 2, 3, 4));
    dl_versioned *shared = NULL, *copied = NULL;
    dl_legacy *legacy = NULL;
    OK(mat_to_dlpack(&shared, view, 0));
    OK(mat_to_dlpack(&copied, view, MAT_DLPACK_COPY));
    OK(mat_to_dlpack_legacy(&legacy, view, 0));
    drop_since(mark, NULL);
    CHECK(shared->flags == 0 && copied->flags == DL_IS_COPIED);

    OK(mat_assign(NEW(mat_from_dlpack, device, shared), integer(9)));
    EXPECT(NEW(mat_from_dlpack_legacy, device, legacy), 4, 3, 9);
    EXPECT(NEW(mat_from_dlpack, device, copied), 4, 3, at(x, 1 + j, 2 + i));
}

TEST(dlpack, an_empty_tensor_has_no_data) {
    require_dlpack();
    dl_versioned *tensor = NULL;
    OK(mat_to_dlpack(&tensor, NEW(mat_view_slice, floats(5, 7).m, 2, 1, 0, 3), 0));
    CHECK(!tensor->tensor.data && !tensor->tensor.byte_offset);
    EXPECT(NEW(mat_from_dlpack, device, tensor), 0, 3, 0);
}

TEST(dlpack, a_refused_tensor_is_deleted_once) {
    require_dlpack();
    dl_versioned *sound = NULL;
    OK(mat_to_dlpack(&sound, floats(2, 3).m, 0));
    NEW(mat_from_dlpack, device, sound); /* Kept, so that the tensor lasts as long as the test. */
    const mat_status refusals[] = {MAT_ERR_UNSUPPORTED, MAT_ERR_DEVICE, MAT_ERR_SHAPE, MAT_ERR_TYPE, MAT_ERR_ARGUMENT};
    EACH(k, COUNT_OF(refusals)) {
        int deleted = 0;
        dl_versioned spoiled = {DL_MAJOR + (k == 0), DL_MINOR, &deleted, count_deletion, 0, sound->tensor};
        if (k == 1) spoiled.tensor.device_type = 99;
        if (k == 2) spoiled.tensor.ndim = 3;
        if (k == 3) spoiled.tensor.lanes = 4;
        if (k == 4) spoiled.tensor.data = NULL;
        REFUSED(refusals[k], "from_dlpack: ", mat_from_dlpack(&(mat_matrix *){NULL}, device, &spoiled));
        EQUAL(deleted, 1);
    }
}
