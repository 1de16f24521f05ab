/* The calls that take D3D12's own descriptions, with each driver call and host allocation failed in turn. */
#include "support/remake.h"

#include "sim/d3d12_objects.h"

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
    STEP(s, xh_d3d12_wrap_resource(s->allocator, xh_d3d12_resource(s->held[0]), "wrapped", &s->held[3]));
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

static const xh_d3d12_resource_desc moving_buffer = {{D3D12_RESOURCE_DIMENSION_BUFFER, .Width = 60 * KIB, .Height = 1,
                                                      .DepthOrArraySize = 1, .MipLevels = 1, .SampleDesc = {1, 0},
                                                      .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR}};

static xh_result create_buffer(xh_allocator *allocator, const xh_allocation_desc *desc, xh_allocation **allocation)
{
    return xh_d3d12_create_resource(allocator, &moving_buffer, desc, allocation);
}

static xh_result remake_buffer(xh_move *move)
{
    return xh_d3d12_remake_resource(move, &moving_buffer);
}

/* Mappable, so that the new buffer is also mapped. */
static void play_moves(scene *s)
{
    const xh_pool_desc pool = {.contents = XH_CONTENTS_BUFFERS, .access = XH_ACCESS_WRITE};
    if (s->device.api->api == XH_API_D3D12)
        play_remake(s, &(native_resource){pool, create_buffer, remake_buffer});
}

static void remaking_from_a_description(void **state)
{
    (void)state;
    sweep(play_moves, NULL);
}

static xh_result record_or_leave(xh_uploader *uploader, ID3D12GraphicsCommandList *list)
{
    const xh_result result = xh_record_uploads(uploader, xh_d3d12_command_list(list));
    assert_int_equal(((const sim_list *)list)->count > 0, result == XH_OK);
    return result;
}

static void upload_in_own_list(scene *s, ID3D12GraphicsCommandList *list)
{
    xh_ticket ticket = {0};
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    STEP(s, xh_create_uploader(&(xh_uploader_desc){s->queue, .staging_size = MIB, .manual = true}, &s->uploader));
    STEP(s, xh_create_buffer(s->allocator, &(xh_buffer_desc){KIB, XH_BUFFER_VERTEX}, NULL, &s->held[0]));
    STEP(s, xh_upload_buffer(s->uploader, s->held[0], NULL, "recorded", 9));
    STEP(s, record_or_leave(s->uploader, list));
    ID3D12CommandQueue *queue = sim_d3d12_queue(s->device.native, D3D12_COMMAND_LIST_TYPE_DIRECT);
    ID3D12CommandList *submitted = (ID3D12CommandList *)list;
    suspend_fault(s);
    ID3D12GraphicsCommandList_Close(list);
    ID3D12CommandQueue_ExecuteCommandLists(queue, 1, &submitted);
    resume_fault(s);
    STEP(s, xh_submit_uploads(s->uploader, &ticket));
    STEP(s, xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_string_equal((const char *)sim_d3d12_bytes(xh_d3d12_resource(s->held[0])), "recorded");
}

static void play_recording(scene *s)
{
    if (s->device.api->api != XH_API_D3D12)
        return;
    const sim_d3d12 *gpu = s->device.native;
    const D3D12_COMMAND_LIST_TYPE type = D3D12_COMMAND_LIST_TYPE_DIRECT;
    void *storage = NULL, *list = NULL;
    suspend_fault(s);
    ID3D12Device_CreateCommandAllocator(gpu->device, type, XH_IID(CommandAllocator), &storage);
    ID3D12Device_CreateCommandList(gpu->device, 0, type, storage, NULL, XH_IID(GraphicsCommandList), &list);
    resume_fault(s);
    upload_in_own_list(s, list);
    xh_com_release(list);
    xh_com_release(storage);
}

static void uploads_in_the_callers_command_list(void **state)
{
    (void)state;
    sweep(play_recording, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(native_descriptions_and_pools),
        cmocka_unit_test(remaking_from_a_description),
        cmocka_unit_test(uploads_in_the_callers_command_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
