#include "ends.h"

#include "common/os/platform.h"
#include "sharing/support/stand_in.h"
#include "support/child.h"

#ifndef _WIN32
#include <poll.h>
#endif

stream_end open_end(fixture *r)
{
    skip_unless(r->runs_commands, "this device runs no commands");
    stream_end end = {r, open_side(r).queue};
#if XH_VULKAN
    if (r->api == XH_API_VULKAN)
        end.painter = painter_open_vulkan(r->vulkan, end.queue);
#endif
#if XH_D3D12
    if (r->api == XH_API_D3D12)
        end.painter = painter_open_d3d12(r->d3d12, end.queue);
#endif
    assert_non_null(end.painter);
    return end;
}

void close_end(stream_end *end)
{
    end->painter->close(end->painter);
    xh_destroy_queue(end->queue);
    *end = (stream_end){0};
}

stream_name new_name(void)
{
    /* Processes in two containers can have one id, and still share the user's names. */
    stream_name name;
    snprintf(name.text, sizeof name.text, "test-%u-%llx", (unsigned)own_process_id(), (unsigned long long)xh_now_ns());
    return name;
}

uint32_t api_count(void)
{
    return XH_VULKAN && XH_D3D12 && driver_suits_d3d12() ? 2 : 1;
}

xh_api api_at(uint32_t index)
{
    return XH_VULKAN && index % api_count() == 0 ? XH_API_VULKAN : XH_API_D3D12;
}

bool has_shared_handles(void)
{
    return !under_wine() || getenv("XH_STAND_IN");
}

void choose_stand_in(void)
{
    if (has_shared_handles())
        stand_in_install();
}

xh_texture_desc picture_of(uint32_t width, uint32_t height)
{
    return (xh_texture_desc){
        .width = width, .height = height, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET};
}

xh_sender *open_sender(const stream_end *end, xh_sender_desc desc)
{
    desc.on_free = end->painter->forget;
    desc.context = end->painter;
    desc.timeout_ns = desc.timeout_ns != 0 ? desc.timeout_ns : PATIENCE;
    xh_sender *sender = NULL;
    assert_ok(xh_open_sender(end->queue, &desc, &sender));
    return sender;
}

xh_receiver *open_receiver(const stream_end *end, xh_receiver_desc desc)
{
    xh_receiver *receiver = NULL;
    assert_ok(xh_open_receiver(end->queue, &desc, &receiver));
    return receiver;
}

uint64_t seed_of(const xh_stream_frame *frame)
{
    uint64_t seed = 0;
    memcpy(&seed, frame->data + sizeof frame->data - sizeof seed, sizeof seed);
    return seed;
}

void draw_frame(const stream_end *end, xh_stream_frame *frame)
{
    static uint64_t seed;
    seed++;
    memcpy(frame->data + sizeof frame->data - sizeof seed, &seed, sizeof seed);
    assert_int_equal(frame->states[0], XH_STATE_RENDER_TARGET);
    assert_true(end->painter->draw(end->painter, frame->textures[0], seed));
}

uint64_t send_frame(const stream_end *end, xh_sender *sender, uint32_t width, uint32_t height)
{
    const xh_texture_desc picture = picture_of(width, height);
    xh_stream_frame frame;
    assert_ok(xh_begin_send(sender, &picture, 1, &frame));
    const uint64_t number = frame.number;
    draw_frame(end, &frame);
    assert_ok(xh_end_send(sender, &frame));
    return number;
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

void check_frame(const stream_end *end, const xh_stream_frame *frame)
{
    const xh_texture_desc texture = xh_get_texture_desc(frame->textures[0]);
    uint8_t *pixels = checked_calloc((size_t)texture.width * texture.height, 4);
    assert_int_equal(frame->states[0], XH_STATE_READ);
    expect_state(end->fixture, XH_STATE_READ);
    fixture_read_texture(end->fixture, frame->textures[0], (fixture_subresource){0}, pixels);
    const uint64_t wrong_pixels = painter_count_wrong(&texture, seed_of(frame), pixels);
    free(pixels);
    assert_int_equal(wrong_pixels, 0);
}

uint64_t receive_frame(const stream_end *end, xh_receiver *receiver)
{
    xh_stream_frame frame;
    assert_ok(xh_begin_receive(receiver, PATIENCE, &frame));
    const uint64_t number = frame.number;
    check_frame(end, &frame);
    assert_ok(xh_end_receive(receiver, &frame));
    return number;
}

void receive_up_to(const stream_end *end, xh_receiver *receiver, uint64_t number)
{
    uint64_t received = 0;
    while (received < number) {
        const uint64_t next = receive_frame(end, receiver);
        assert_true(next > received);
        received = next;
    }
    assert_int_equal(received, number);
}

bool wait_for_handle(xh_os_handle handle, uint64_t timeout_ns)
{
#ifdef _WIN32
    return WaitForSingleObject((HANDLE)handle, (DWORD)(timeout_ns / MILLISECOND)) == WAIT_OBJECT_0;
#else
    return poll(&(struct pollfd){.fd = (int)handle, .events = POLLIN}, 1, (int)(timeout_ns / MILLISECOND)) == 1;
#endif
}
