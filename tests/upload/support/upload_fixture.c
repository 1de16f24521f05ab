#define COBJMACROS
#include "upload_fixture.h"

static void lock_queue(void *context)
{
    mutex_lock(context);
}

static void unlock_queue(void *context)
{
    mutex_unlock(context);
}

static void open_queues(fixture *r, upload_fixture *d, bool with_copy_queue)
{
    const xh_queue_settings settings = {.lock = lock_queue, .unlock = unlock_queue, .context = d->queue_lock};
#if XH_VULKAN
    if (r->api == XH_API_VULKAN) {
        const vulkan_queue main = r->vulkan->graphics;
        const vulkan_queue other = r->vulkan->transfer.queue != NULL ? r->vulkan->transfer
                                   : r->vulkan->second.queue != NULL ? r->vulkan->second
                                                                     : main;
        assert_ok(xh_vk_create_queue(r->allocator, &(xh_vk_queue_desc){main.queue, main.family, settings}, &d->queue));
        if (with_copy_queue)
            assert_ok(xh_vk_create_queue(r->allocator, &(xh_vk_queue_desc){other.queue, other.family, settings},
                                         &d->copy_queue));
    }
#endif
#if XH_D3D12
    if (r->api == XH_API_D3D12) {
        assert_ok(xh_d3d12_create_queue(r->allocator, &(xh_d3d12_queue_desc){r->d3d12->queue, settings}, &d->queue));
        if (!with_copy_queue)
            return;
        const D3D12_COMMAND_QUEUE_DESC desc = {.Type = D3D12_COMMAND_LIST_TYPE_COPY};
        assert_true(SUCCEEDED(ID3D12Device_CreateCommandQueue(r->d3d12->device, &desc, &IID_ID3D12CommandQueue,
                                                              (void **)&d->native_copy_queue)));
        assert_ok(
            xh_d3d12_create_queue(r->allocator, &(xh_d3d12_queue_desc){.queue = d->native_copy_queue}, &d->copy_queue));
    }
#endif
}

upload_fixture upload_fixture_open(fixture *r, upload_fixture_options options)
{
    upload_fixture d = {.queue_lock = mutex_create()};
    open_queues(r, &d, options.with_copy_queue);
    assert_ok(xh_create_uploader(&(xh_uploader_desc){d.queue, d.copy_queue, options.staging_size, options.manual},
                                 &d.uploader));
    return d;
}

void upload_fixture_close(upload_fixture *d)
{
    xh_destroy_uploader(d->uploader);
    xh_destroy_queue(d->queue);
    xh_destroy_queue(d->copy_queue);
#if XH_D3D12
    d3d12_release(d->native_copy_queue);
#endif
    mutex_destroy(d->queue_lock);
}

void finish_uploads(xh_uploader *uploader)
{
    xh_ticket ticket;
    assert_ok(xh_submit_uploads(uploader, &ticket));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
}

void expect_state(fixture *r, xh_state state)
{
#if XH_VULKAN
    r->vulkan_layout = xh_vk_layout(state);
#endif
#if XH_D3D12
    r->d3d12_state = xh_d3d12_state(state);
#endif
}

xh_command_list begin_own_list(fixture *r)
{
#if XH_VULKAN
    if (r->api == XH_API_VULKAN)
        return xh_vk_command_list(fixture_begin_vulkan(r));
#endif
#if XH_D3D12
    if (r->api == XH_API_D3D12)
        return xh_d3d12_command_list(fixture_begin_d3d12(r));
#endif
    return (xh_command_list){0};
}
