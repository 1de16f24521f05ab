/* Ownership transfers on a D3D12 queue that waits for a Signal which nobody has submitted yet. That is legal, and
 * common where another thread submits the compute work. */
#define COBJMACROS
#include "support/side.h"

#define SHORT_WAIT_NS 2000000

typedef struct blocked {
    fixture *reader;
    side first, second;
    xh_allocation *texture, *view;
    xh_uploader *uploader;
    ID3D12CommandQueue *compute;
    ID3D12Fence *gate;
    xh_ticket frame; /* the upload that waits behind the gate */
} blocked;

static const uint32_t old_pixel = 1, new_pixel = 2;

static void upload(blocked *b, const uint32_t *pixel)
{
    const xh_texture_transfer transfer = {.before = XH_STATE_COMMON, .after = XH_STATE_COMMON};
    assert_ok(xh_upload_texture(b->uploader, b->texture, &transfer, pixel, sizeof *pixel));
    assert_ok(xh_submit_uploads(b->uploader, &b->frame));
}

static blocked start(fixture *r)
{
    blocked b = {.reader = fixture_open((fixture_options){.api = XH_API_D3D12})};
    const xh_texture_desc desc = {1, 1, .format = XH_FORMAT_R32_UINT};
    assert_ok(xh_create_texture_pair(r->allocator, b.reader->allocator, &desc, NULL, &b.texture, &b.view));
    open_sides(r, b.reader, &b.first, &b.second);
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = b.first.queue}, &b.uploader));
    upload(&b, &old_pixel);
    assert_ok(xh_wait_ticket(b.frame, XH_WAIT_FOREVER));

    ID3D12Device *device = r->d3d12->device;
    const D3D12_COMMAND_QUEUE_DESC compute = {.Type = D3D12_COMMAND_LIST_TYPE_COMPUTE};
    assert_int_equal(ID3D12Device_CreateCommandQueue(device, &compute, &IID_ID3D12CommandQueue, (void **)&b.compute),
                     0);
    assert_int_equal(ID3D12Device_CreateFence(device, 0, 0, &IID_ID3D12Fence, (void **)&b.gate), 0);
    assert_int_equal(ID3D12CommandQueue_Wait(r->d3d12->queue, b.gate, 1), 0);
    upload(&b, &new_pixel);
    return b;
}

static xh_result release(const blocked *b, uint64_t timeout_ns)
{
    const xh_handover_item item = {b->texture, XH_STATE_COMMON};
    return xh_release(b->first.queue, &(xh_handover_desc){&item, 1, b->first.fence, 1, .timeout_ns = timeout_ns});
}

static void finish(blocked *b)
{
    uint32_t seen = 0;
    acquire_into(&b->second, b->view, XH_STATE_COMMON, 1);
    fixture_read_texture(b->reader, b->view, (fixture_subresource){0}, &seen);
    assert_int_equal(seen, new_pixel);
    xh_destroy_uploader(b->uploader);
    assert_true(d3d12_wait_idle(b->first.fixture->d3d12, b->compute));
    close_side(&b->first), close_side(&b->second);
    d3d12_release(b->gate), d3d12_release(b->compute);
    xh_free(b->texture), xh_free(b->view);
    fixture_close(b->reader);
}

static void a_release_does_not_pass_the_frame_before_it(fixture *r)
{
    blocked b = start(r);
    const xh_result first_try = release(&b, SHORT_WAIT_NS);
    uint64_t reached = 0;
    assert_ok(xh_get_fence_value(b.second.fence, &reached));
    const bool has_passed = reached != 0 && xh_wait_ticket(b.frame, 500 * SHORT_WAIT_NS) != XH_OK;
    assert_int_equal(ID3D12CommandQueue_Signal(b.compute, b.gate, 1), 0);
    assert_false(has_passed);
    if (first_try != XH_OK) {
        assert_int_equal(first_try, XH_ERROR_TIMEOUT);
        assert_ok(release(&b, XH_WAIT_FOREVER));
    }
    finish(&b);
}

typedef struct race {
    blocked *b;
    xh_result released;
} race;

static void release_or_signal(void *context, uint32_t index)
{
    race *both = context;
    if (index == 0) {
        both->released = release(both->b, XH_WAIT_FOREVER);
        return;
    }
    (void)xh_wait_fence(both->b->second.fence, 1, 10 * SHORT_WAIT_NS); /* gives the release time to go first */
    ID3D12CommandQueue_Signal(both->b->compute, both->b->gate, 1);
}

static void a_release_follows_a_signal_from_another_thread(fixture *r)
{
    blocked b = start(r);
    race both = {&b};
    run_on_threads(2, release_or_signal, &both);
    assert_ok(both.released);
    finish(&b);
}

SHARING_MAIN(D3D12_TEST(a_release_does_not_pass_the_frame_before_it),
             D3D12_TEST(a_release_follows_a_signal_from_another_thread))
