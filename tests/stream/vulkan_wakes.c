/* An honest peer may take the request for a wake at any moment, as its thread can be stopped between giving a frame and
 * waking. The peer here does so while the other side reads its connection, from within that side's callbacks. */
#include "support/ends.h"

#include "common/stream/control.h"
#include "common/stream/pages.h"
#include "common/stream/protocol.h"

typedef struct late_peer {
    xh_waiter waiter;
    xh_connection connection;
    xh_pages page;
    xh_atomic_u32 *request;
    uint32_t wakes;
    xh_allocator *allocator; /* these two are the other side's */
    xh_queue *queue;
} late_peer;

static xh_control *control_of(const late_peer *late)
{
    return (xh_control *)(void *)late->page.data;
}

static void take_request(late_peer *late)
{
    if (late->request != NULL && xh_exchange_u32(late->request, 0) != 0) {
        xh_wake_peer(&late->connection);
        late->wakes++;
    }
}

static void take_request_on_log(void *late, xh_log_level level, const char *message)
{
    (void)level, (void)message;
    take_request(late);
}

static void take_request_on_allocation(void *late, const xh_allocation_event *event)
{
    (void)event;
    take_request(late);
}

static void open_late_peer(fixture *r, late_peer *late)
{
    *late = (late_peer){0};
    assert_ok(xh_open_waiter(&late->waiter));
    xh_vk_allocator_desc desc = vulkan_allocator_desc(r->vulkan);
    desc.settings.context = late;
    desc.settings.log = take_request_on_log;
    desc.settings.on_allocation = take_request_on_allocation;
    assert_ok(xh_vk_create_allocator(&desc, &late->allocator));
    const xh_vk_queue_desc queue = {.queue = r->vulkan->graphics.queue, .family = r->vulkan->graphics.family};
    assert_ok(xh_vk_create_queue(late->allocator, &queue, &late->queue));
}

/* A side that has swallowed the first wake and not asked again would sleep through this one. */
static void expect_second_wake(late_peer *late, xh_os_handle handle)
{
    take_request(late);
    late->request = NULL;
    assert_int_equal(late->wakes, 2);
    assert_true(wait_for_handle(handle, PATIENCE));
}

static void close_late_peer(late_peer *late)
{
    xh_close_pages(&late->page);
    xh_disconnect(&late->connection);
    xh_close_waiter(&late->waiter);
    xh_destroy_queue(late->queue);
    assert_int_equal(xh_destroy_allocator(late->allocator), 0);
}

static xh_result take_message(void *late, const xh_message *message)
{
    return message->has_pages ? xh_open_pages(message->pages, sizeof(xh_control), &((late_peer *)late)->page) : XH_OK;
}

/* The sender logs that it drops an earlier connection, just before it reads the peer's. */
static void a_sender_asks_again_after_a_late_wake(fixture *r)
{
    late_peer late;
    open_late_peer(r, &late);
    const stream_name name = new_name();
    xh_sender *sender = NULL;
    assert_ok(xh_open_sender(late.queue, &(xh_sender_desc){name.text, XH_SEND_EVERY_FRAME}, &sender));
    const xh_os_handle handle = xh_get_sender_handle(sender);
    xh_connection earlier;
    assert_ok(xh_connect(name.text, &late.waiter, &earlier));
    assert_int_equal(xh_poll_sender(sender), XH_ERROR_NO_PEER);
    xh_message hello = {.kind = XH_MESSAGE_HELLO, .capabilities.routes = 1U << XH_STREAM_COPIES};
    memcpy(hello.name, name.text, strlen(name.text));
    assert_ok(xh_connect(name.text, &late.waiter, &late.connection));
    assert_ok(xh_send_stream_message(&late.connection, &hello));
    assert_ok(xh_wait_receivers(sender, 1, PATIENCE));
    assert_ok(xh_handle_next_message(&late.connection, take_message, &late));
    assert_ok(xh_poll_sender(sender));

    late.request = &control_of(&late)->wake_sender;
    xh_disconnect(&earlier);
    assert_ok(xh_poll_sender(sender));
    expect_second_wake(&late, handle);
    xh_close_sender(sender);
    close_late_peer(&late);
}

/* The receiver allocates for a slot, just before it reads on. */
static void a_receiver_asks_again_after_a_late_wake(fixture *r)
{
    late_peer late;
    open_late_peer(r, &late);
    const stream_name name = new_name();
    xh_listener listener;
    xh_receiver *receiver = NULL;
    xh_stream_frame frame;
    assert_ok(xh_listen(name.text, &late.waiter, &listener));
    assert_ok(xh_open_receiver(late.queue, &(xh_receiver_desc){name.text, .no_sharing = true}, &receiver));
    const xh_os_handle handle = xh_get_receiver_handle(receiver);
    assert_ok(xh_accept(&listener, &late.connection));
    assert_ok(xh_handle_next_message(&late.connection, take_message, &late));
    assert_ok(xh_create_pages(sizeof(xh_control), &late.page));
    const xh_message welcome = {.kind = XH_MESSAGE_WELCOME, .has_pages = true, .pages = late.page.handle};
    assert_ok(xh_send_stream_message(&late.connection, &welcome));
    for (int i = 0; i < 2; i++)
        assert_int_equal(xh_begin_receive(receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT);

    xh_pages pages;
    assert_ok(xh_create_pages(64 * KIB, &pages));
    xh_message slot = {XH_MESSAGE_SLOT, .route = XH_STREAM_COPIES, .serial = 1, .has_pages = true,
                       .pages = pages.handle};
    const xh_texture_desc picture = picture_of(8, 8);
    assert_ok(xh_describe_frame(&picture, 1, &slot.shape));
    xh_store_u64(&control_of(&late)->slots[0].serial, 1);
    assert_ok(xh_send_stream_message(&late.connection, &slot));
    late.request = &control_of(&late)->wake_receiver;
    assert_int_equal(xh_begin_receive(receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT);
    expect_second_wake(&late, handle);
    xh_close_receiver(receiver);
    xh_close_pages(&pages);
    xh_close_listener(&listener);
    close_late_peer(&late);
}

STREAM_MAIN(VULKAN_TEST(a_sender_asks_again_after_a_late_wake), VULKAN_TEST(a_receiver_asks_again_after_a_late_wake))
