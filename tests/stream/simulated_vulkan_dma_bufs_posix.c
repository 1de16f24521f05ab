/* Streams between two simulated GPUs, which share nothing but dma-bufs. */
#include "support/ends.h"

#include "sharing/support/pictures.h"
#include "sharing/support/simulated.h"

typedef struct pair {
    picture_gpu from, to;
    stream_name name;
    xh_sender *sender;
    xh_receiver *receiver;
    uint64_t seed;
    uint32_t freed; /* of the sender's textures, as it was told */
} pair;

static void count_freed(void *context, xh_allocation *texture)
{
    xh_dma_buf picture;
    assert_int_equal(xh_export_dma_buf(texture, &picture), XH_ERROR_NOT_SHARED);
    ((pair *)context)->freed++;
}

static void join(pair *p, xh_send_mode mode, xh_receiver_desc receiver)
{
    *p = (pair){open_picture_gpu(SIM_NV_BAR, SIM_VK_HOST_POINTER)};
    p->to = open_picture_gpu(SIM_INTEL_IGPU, SIM_VK_HOST_POINTER);
    p->name = new_name();
    receiver.name = p->name.text;
    assert_ok(xh_open_sender(p->from.queue, &(xh_sender_desc){p->name.text, mode, .on_free = count_freed, .context = p},
                             &p->sender));
    assert_ok(xh_open_receiver(p->to.queue, &receiver, &p->receiver));
}

static void part(pair *p)
{
    xh_close_receiver(p->receiver);
    xh_close_sender(p->sender);
    assert_true(p->freed > 0);
    close_picture_gpu(&p->to), close_picture_gpu(&p->from);
}

static void pass(pair *p, const picture_shape *shape, xh_stream_route route, const char *reason)
{
    send_picture(p->sender, p->from.queue, shape, ++p->seed);
    assert_int_equal(receive_picture(p->receiver, p->to.queue, shape, p->seed), route);
    xh_stream_link link;
    assert_true(xh_get_sender_links(p->sender, &link, 1) > 0);
    assert_int_equal(link.route, route);
    assert_contains(link.reason, reason);
}

static void each_shape_takes_dma_bufs_from_its_second_frame(void **state)
{
    (void)state;
    picture_shape srgb = rgba8;
    srgb.format = XH_FORMAT_BGRA8_SRGB;
    const picture_shape *shapes[] = {&rgba8, &nv12, &srgb, &p010};
    for (int mode = XH_SEND_LATEST; mode <= XH_SEND_EVERY_FRAME; mode++) {
        pair p;
        join(&p, (xh_send_mode)mode, (xh_receiver_desc){0});
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            pass(&p, shapes[i], XH_STREAM_HOST_PAGES, "different GPUs");
            for (int frame = 0; frame < 8; frame++)
                pass(&p, shapes[i], XH_STREAM_DMA_BUF, "different GPUs");
        }
        /* The receiver's GPU copies only for the test's readback, and the stream allocates no more. */
        const uint64_t copied = p.to.sim->copied_bytes;
        const xh_counts before = xh_get_counts(p.from.allocator, XH_ALL_HEAPS);
        pass(&p, &p010, XH_STREAM_DMA_BUF, "");
        assert_int_equal(p.to.sim->copied_bytes - copied, packed_size(&p010));
        assert_int_equal(xh_get_counts(p.from.allocator, XH_ALL_HEAPS).allocation_count, before.allocation_count);
        assert_true(p.from.sim->outside_family == VK_QUEUE_FAMILY_FOREIGN_EXT);
        part(&p);
    }
}

static void no_frame_is_lost_or_reordered_while_the_route_changes(void **state)
{
    (void)state;
    pair p;
    join(&p, XH_SEND_EVERY_FRAME, (xh_receiver_desc){0});
    rng random = {17};
    const picture_shape *shapes[3], *shape = &rgba8;
    uint32_t routes = 0;
    for (uint64_t sent = 0, received = 0; received < 300;) {
        if (sent == received || (sent - received < COUNT_OF(shapes) && rng_below(&random, 2) == 0)) {
            shape = rng_below(&random, 6) != 0 ? shape : shape == &rgba8 ? &nv12 : &rgba8;
            shapes[sent % 3] = shape;
            send_picture(p.sender, p.from.queue, shape, sent++);
        } else {
            routes |= 1U << receive_picture(p.receiver, p.to.queue, shapes[received % 3], received);
            received++;
        }
    }
    assert_int_equal(routes, 1 << XH_STREAM_HOST_PAGES | 1 << XH_STREAM_DMA_BUF);
    part(&p);
}

static void a_refused_dma_buf_costs_no_frame_and_is_explained(void **state)
{
    (void)state;
    pair p;
    join(&p, XH_SEND_EVERY_FRAME, (xh_receiver_desc){0});
    p.to.sim->config.linear_pitch_alignment = 1024;
    for (int frame = 0; frame < 3; frame++)
        pass(&p, &rgba8, XH_STREAM_HOST_PAGES, frame > 0 ? "the receiver opens no dma-buf" : "");
    picture_shape integers = rgba8;
    integers.format = XH_FORMAT_R32_UINT;
    for (int frame = 0; frame < 3; frame++)
        pass(&p, &integers, XH_STREAM_HOST_PAGES, frame > 0 ? "has no fourcc" : "");
    part(&p);

    join(&p, XH_SEND_EVERY_FRAME, (xh_receiver_desc){.no_sharing = true});
    for (int frame = 0; frame < 3; frame++)
        pass(&p, &rgba8, XH_STREAM_HOST_PAGES, "no_sharing");
    part(&p);
}

static void one_frame_takes_three_routes(void **state)
{
    (void)state;
    pair p;
    join(&p, XH_SEND_EVERY_FRAME, (xh_receiver_desc){0});
    xh_receiver *sharing = NULL, *paging = NULL;
    assert_ok(xh_open_receiver(p.from.queue, &(xh_receiver_desc){p.name.text}, &sharing));
    assert_ok(xh_open_receiver(p.to.queue, &(xh_receiver_desc){p.name.text, .no_sharing = true}, &paging));
    for (int frame = 0; frame < 12; frame++) {
        send_picture(p.sender, p.from.queue, &nv12, ++p.seed);
        assert_int_equal(receive_picture(p.receiver, p.to.queue, &nv12, p.seed) == XH_STREAM_DMA_BUF, frame > 0);
        assert_int_equal(receive_picture(sharing, p.from.queue, &nv12, p.seed), XH_STREAM_SHARED);
        assert_int_equal(receive_picture(paging, p.to.queue, &nv12, p.seed), XH_STREAM_HOST_PAGES);
    }
    xh_close_receiver(sharing), xh_close_receiver(paging);
    part(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_takes_dma_bufs_from_its_second_frame),
        cmocka_unit_test(no_frame_is_lost_or_reordered_while_the_route_changes),
        cmocka_unit_test(a_refused_dma_buf_costs_no_frame_and_is_explained),
        cmocka_unit_test(one_frame_takes_three_routes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
