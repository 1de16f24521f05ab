/* Creating a device, knowing its runtime, and the workarounds that a real runtime can show. */
#include "support/d3d12_descs.h"
#include "support/fixture.h"

static void each_adapter_can_be_asked_for(fixture *r)
{
    const uint32_t count = d3d12_count_adapters();
    uint32_t with_our_name = 0;
    for (uint32_t adapter = 1; adapter <= count; adapter++) {
        d3d12_device *device = d3d12_open(&(d3d12_options){.adapter = adapter});
        with_our_name += device && strcmp(device->name, r->d3d12->name) == 0;
        d3d12_close(device);
    }
    assert_true(with_our_name > 0);
    ID3D12Device *device = r->d3d12->device;
    assert_fails(xh_d3d12_create_device(&(xh_d3d12_device_desc){.adapter = count + 1}, &device), XH_ERROR_OUT_OF_RANGE,
                 "desc.adapter");
    assert_null(device);
}

static void a_bad_description_of_a_device_is_refused(fixture *r)
{
    ID3D12Device *device = NULL;
    assert_fails(xh_d3d12_create_device(NULL, NULL), XH_ERROR_INVALID_ARGUMENT, "device");
    assert_fails(xh_d3d12_create_device(&(xh_d3d12_device_desc){.device_extensions = {NULL, 1}}, &device),
                 XH_ERROR_INVALID_ARGUMENT, "device_extensions");
    const xh_d3d12_device_desc too_new = {.minimum_feature_level = (D3D_FEATURE_LEVEL)0xF000};
    assert_fails(xh_d3d12_create_device(&too_new, &device), XH_ERROR_UNSUPPORTED, "feature");
    const char *const missing = "VK_NONE_such_extension";
    if (XH_ON_VKD3D)
        assert_fails(xh_d3d12_create_device(&(xh_d3d12_device_desc){.device_extensions = {&missing, 1}}, &device),
                     XH_ERROR_UNSUPPORTED, "extension");
    xh_allocator *allocator = NULL;
    const xh_d3d12_allocator_desc unknown = {.device = r->d3d12->device, .runtime = (xh_d3d12_runtime)77};
    assert_fails(xh_d3d12_create_allocator(&unknown, &allocator), XH_ERROR_INVALID_ARGUMENT, "desc.runtime");
}

static void the_runtime_and_its_version_are_known(fixture *r)
{
    const xh_d3d12_runtime_info *runtime = &xh_d3d12_get_capabilities(r->allocator)->runtime;
    print_message("%s %u.%u\n", runtime->name, (unsigned)runtime->major, (unsigned)runtime->minor);
    assert_int_equal(runtime->kind == XH_D3D12_RUNTIME_WINDOWS, on_windows_itself());
#if XH_ON_VKD3D
    assert_int_equal(runtime->kind, XH_D3D12_RUNTIME_VKD3D);
    assert_true(runtime->major > 1 || (runtime->major == 1 && runtime->minor >= 2));
#elif !defined(_WIN32)
    assert_int_equal(runtime->kind, XH_D3D12_RUNTIME_VKD3D_PROTON);
#endif
}

static void a_stencil_upload_leaves_other_textures_alone(fixture *r)
{
    enum {
        SIDE = 64
    };
    static uint8_t depth[SIDE * SIDE * 4], stencil[SIDE * SIDE], seen[SIDE * SIDE];
    memset(stencil, 0xEE, sizeof stencil);
    const xh_allocation_desc placed = {.placement = XH_PLACEMENT_SUBALLOCATED};
    xh_texture_desc desc = {SIDE, SIDE, .format = XH_FORMAT_D32_FLOAT_S8_UINT, .usage = XH_TEXTURE_DEPTH_STENCIL};
    xh_allocation *target = fixture_texture(r, &desc, &placed), *neighbours[3];
    desc = (xh_texture_desc){SIDE, SIDE, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET};
    for (size_t i = 0; i < COUNT_OF(neighbours); i++)
        fixture_fill(r, neighbours[i] = fixture_texture(r, &desc, &placed), i);

    xh_queue *queue = NULL;
    xh_uploader *uploader = NULL;
    xh_ticket ticket;
    assert_ok(xh_d3d12_create_queue(r->allocator, &(xh_d3d12_queue_desc){.queue = r->d3d12->queue}, &queue));
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = queue}, &uploader));
    const xh_texture_transfer plane = {.stencil = true};
    if (xh_d3d12_get_capabilities(r->allocator)->runtime.kind == XH_D3D12_RUNTIME_VKD3D) {
        assert_fails(xh_upload_texture(uploader, target, &plane, stencil, sizeof stencil), XH_ERROR_UNSUPPORTED_FORMAT,
                     "plane");
        memcpy(seen, stencil, sizeof seen);
    } else {
        assert_ok(xh_upload_texture(uploader, target, NULL, depth, sizeof depth));
        assert_ok(xh_upload_texture(uploader, target, &plane, stencil, sizeof stencil));
        assert_ok(xh_read_back_texture(uploader, target, &plane, seen, sizeof seen));
    }
    assert_ok(xh_submit_uploads(uploader, &ticket));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_same_bytes(seen, stencil, sizeof seen);
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        fixture_check(r, neighbours[i], i);
        xh_free(neighbours[i]);
    }
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    xh_free(target);
}

/* Without the stand-in that the tests of sharing install under Wine. */
static void a_runtime_without_shared_handles_refuses_at_creation(fixture *r)
{
    skip_unless(!on_windows_itself() && !XH_ON_VKD3D, "this runtime can share");
    const xh_texture_desc desc = {16, 16, .format = XH_FORMAT_RGBA8_UNORM};
    xh_allocation *texture = NULL, *view = NULL;
    assert_fails(xh_create_texture(r->allocator, &desc, &(xh_allocation_desc){.shared = true}, &texture),
                 XH_ERROR_UNSUPPORTED, "no shared handles");
    assert_fails(xh_create_texture_pair(r->allocator, r->allocator, &desc, NULL, &texture, &view), XH_ERROR_UNSUPPORTED,
                 "no shared handles");
}

FIXTURE_MAIN(D3D12_TEST(each_adapter_can_be_asked_for), D3D12_TEST(a_bad_description_of_a_device_is_refused),
             D3D12_TEST(the_runtime_and_its_version_are_known),
             D3D12_TEST(a_stencil_upload_leaves_other_textures_alone),
             D3D12_TEST(a_runtime_without_shared_handles_refuses_at_creation))
