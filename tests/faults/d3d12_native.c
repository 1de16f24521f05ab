/* The calls that take D3D12's own descriptions, with each driver call and host allocation failed in turn. */
#include "support/sweep.h"

#include "sim/d3d12.h"

static xh_result place_and_release(xh_allocation *memory, const xh_d3d12_resource_desc *resource)
{
    ID3D12Resource *placed = NULL;
    const xh_result result = xh_d3d12_place_resource(memory, 0, resource, &placed);
    assert_int_equal(placed != NULL, result == XH_OK);
    if (placed)
        ID3D12Resource_Release(placed);
    return result;
}

static void play(scene *s)
{
    const xh_d3d12_resource_desc target = {{D3D12_RESOURCE_DIMENSION_TEXTURE2D,
                                            0,
                                            256,
                                            256,
                                            1,
                                            1,
                                            DXGI_FORMAT_R8G8B8A8_UNORM,
                                            {1, 0},
                                            .Flags = D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET}};
    const xh_d3d12_resource_desc upload = {{D3D12_RESOURCE_DIMENSION_BUFFER,
                                            0,
                                            1000,
                                            1,
                                            1,
                                            1,
                                            DXGI_FORMAT_UNKNOWN,
                                            {1, 0},
                                            D3D12_TEXTURE_LAYOUT_ROW_MAJOR},
                                           .heap_type = D3D12_HEAP_TYPE_UPLOAD};
    const xh_allocation_desc committed = {
        .access = XH_ACCESS_WRITE, .placement = XH_PLACEMENT_DEDICATED, .mapped = true};
    const xh_pool_desc pool = {.contents = XH_CONTENTS_BUFFERS, .min_blocks = 2};
    xh_requirements needs;
    if (s->device.api->api != XH_API_D3D12)
        return;
    STEP(s, xh_d3d12_create_resource(s->allocator, &target, NULL, &s->held[0]));
    STEP(s, xh_d3d12_create_resource(s->allocator, &upload, &committed, &s->held[1]));
    STEP(s, xh_d3d12_get_requirements(s->allocator, &target, &needs));
    STEP(s, xh_allocate(s->allocator, &needs, NULL, &s->held[2]));
    STEP(s, place_and_release(s->held[2], &target));
    STEP(s, xh_d3d12_create_pool(s->allocator, &pool, &(xh_d3d12_pool_desc){D3D12_HEAP_TYPE_READBACK}, &s->pool));
}

static void native_descriptions_and_pools(void **state)
{
    (void)state;
    sweep(play, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(native_descriptions_and_pools)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
