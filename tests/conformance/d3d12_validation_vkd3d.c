/* That the Khronos layer does watch the Vulkan calls under vkd3d. */
#include "support/d3d12_descs.h"
#include "support/fixture_backend.h"
#include "support/vkd3d_validation.h"

static void two_writes_with_no_barrier_draw_a_message(fixture *r)
{
    skip_unless(wants_validation(), "the layer is off under ThreadSanitizer and emulators");
    xh_allocation *from = fixture_buffer(r, KIB, 0, NULL), *to = fixture_buffer(r, KIB, 0, NULL);
    vkd3d_excuse("SYNC-HAZARD-WRITE-AFTER-WRITE", "vkCmdCopyBuffer");
    ID3D12GraphicsCommandList *list = fixture_begin_d3d12(r);
    for (int i = 0; i < 2; i++)
        ID3D12GraphicsCommandList_CopyBufferRegion(list, xh_d3d12_resource(to), 0, xh_d3d12_resource(from), 0, KIB);
    fixture_submit(r);
    const uint32_t messages = vkd3d_excused_messages();
    vkd3d_excuse(NULL, NULL);
    assert_int_equal(messages, 1);
    xh_free(from), xh_free(to);
}

FIXTURE_MAIN(D3D12_TEST(two_writes_with_no_barrier_draw_a_message))
