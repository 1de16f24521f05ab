/* Peers that break the protocol. The test plays them on the library's own connections. */
#include "support/ends.h"

#include "common/stream/control.h"
#include "common/stream/pages.h"
#include "common/stream/protocol.h"
#include "support/thread.h"

enum {
    VERSION_AT = 4,
    KIND_AT = 8,
};

typedef struct impostor {
    xh_waiter waiter;
    xh_listener listener;
    xh_connection connection;
} impostor;

static void connect_impostor(impostor *fake, const char *name)
{
    *fake = (impostor){0};
    assert_ok(xh_open_waiter(&fake->waiter));
    assert_ok(xh_connect(name, &fake->waiter, &fake->connection));
}

static void close_impostor(impostor *fake)
{
    xh_disconnect(&fake->connection);
    xh_close_listener(&fake->listener);
    xh_close_waiter(&fake->waiter);
}

static xh_packet hello_to(const char *name)
{
    xh_message hello = {.kind = XH_MESSAGE_HELLO, .capabilities.routes = 1U << XH_STREAM_COPIES | 1U << 20};
    memcpy(hello.name, name, strlen(name));
    xh_packet packet;
    assert_ok(xh_encode_message(&hello, &packet));
    return packet;
}

static xh_result keep_message(void *kept, const xh_message *message)
{
    *(xh_message *)kept = *message;
    return XH_OK;
}

/* Reads up to the other side's goodbye. */
static xh_result farewell_to(impostor *fake)
{
    xh_message message = {0};
    while (message.kind != XH_MESSAGE_BYE)
        assert_ok(xh_handle_next_message(&fake->connection, keep_message, &message));
    return message.result;
}

static void send_too_much(const impostor *fake)
{
    static uint8_t bytes[3 * XH_MAX_PACKET_BYTES];
    send_bytes(&(xh_channel){.connection = fake->connection.handle}, bytes, sizeof bytes);
}

/* Gives the result that it must meet, or XH_OK when there are no more ways. */
static xh_result send_bad_packet(const impostor *fake, xh_packet packet, int way)
{
    const xh_os_handle stray = open_other_handle();
    xh_result expected = XH_ERROR_INVALID_RECORD;
    switch (way) {
    case 0:
        packet.bytes[0] ^= 1;
        break;
    case 1:
        packet.bytes[VERSION_AT] = 2;
        expected = XH_ERROR_NEWER_VERSION;
        break;
    case 2:
        packet.size = 100;
        break;
    case 3:
        packet.bytes[KIND_AT] = 99;
        break;
    case 4:
        packet.handles[packet.handle_count++] = stray;
        break;
    case 5:
        memset(packet.bytes + packet.size - XH_REASON_BYTES, 'x', XH_REASON_BYTES);
        break;
    case 6:
        assert_ok(xh_send_packet(&fake->connection, &packet));
        break;
    case 7:
        send_too_much(fake);
        break;
    default:
        expected = XH_OK;
    }
    if (way < 7)
        assert_ok(xh_send_packet(&fake->connection, &packet));
    close_handle(stray);
    return expected;
}

static void a_bad_receiver_is_dropped_and_harms_no_other(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text, XH_SEND_EVERY_FRAME});
    xh_receiver *honest = open_receiver(&end, (xh_receiver_desc){name.text});
    xh_result expected = XH_ERROR_INVALID_RECORD;
    for (int way = 0; expected != XH_OK; way++) {
        impostor fake;
        receive_up_to(&end, honest, send_frame(&end, sender, 16, 16));
        const uint32_t handles = count_open_handles();
        connect_impostor(&fake, name.text);
        expected = send_bad_packet(&fake, hello_to(name.text), way);
        /* Only the one that said hello twice had become a receiver. */
        assert_int_equal(xh_poll_sender(sender), way == 6 ? XH_ERROR_PEER_LOST : XH_OK);
        if (expected != XH_OK)
            assert_int_equal(farewell_to(&fake), expected);
        close_impostor(&fake);
        assert_ok(xh_poll_sender(sender));
        assert_int_equal(xh_get_sender_links(sender, NULL, 0), 1);
        assert_int_equal(count_open_handles(), handles);
    }
    assert_contains(r->log, "drops a receiver");
    xh_close_receiver(honest);
    xh_close_sender(sender);
    close_end(&end);
}

static void silent_connections_keep_nobody_out(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text});
    static impostor peers[40];
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        connect_impostor(&peers[i], name.text);
        assert_int_equal(xh_poll_sender(sender), XH_ERROR_NO_PEER);
    }
    xh_receiver *honest = open_receiver(&end, (xh_receiver_desc){name.text});
    receive_up_to(&end, honest, send_frame(&end, sender, 16, 16));
    for (size_t i = 0; i < COUNT_OF(peers); i++)
        close_impostor(&peers[i]);
    xh_close_receiver(honest);
    xh_close_sender(sender);
    close_end(&end);
}

static xh_result map_control_page(void *pages, const xh_message *welcome)
{
    return xh_open_pages(welcome->pages, sizeof(xh_control), pages);
}

static void noise_in_a_control_page_harms_no_other_receiver(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text, .no_sharing = true});
    xh_receiver *honest = open_receiver(&end, (xh_receiver_desc){name.text});
    impostor fake;
    connect_impostor(&fake, name.text);
    /* A later version may add routes, and bytes that go with them. */
    xh_packet hello = hello_to(name.text);
    hello.size += 100;
    assert_ok(xh_send_packet(&fake.connection, &hello));
    assert_ok(xh_wait_receivers(sender, 2, PATIENCE));
    xh_pages page;
    assert_ok(xh_handle_next_message(&fake.connection, map_control_page, &page));
    rng random = {1};
    for (uint32_t i = 0; i < 200; i++) {
        /* First it claims to hold every slot. */
        for (uint64_t at = 0; at < page.size; at++)
            page.data[at] = i < 150 ? XH_SLOT_HELD : (uint8_t)rng_next(&random);
        if (i < 150)
            xh_store_u32(&((xh_control *)(void *)page.data)->slots_read, i);
        receive_up_to(&end, honest, send_frame(&end, sender, 16 + i / 100, 16));
    }
    assert_true(xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_count < 60);
    xh_close_pages(&page);
    close_impostor(&fake);
    xh_close_receiver(honest);
    xh_close_sender(sender);
    close_end(&end);
}

static void a_receiver_outlives_a_bad_sender(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text, .no_sharing = true});
    const uint32_t handles = count_open_handles();
    impostor fake = {0};
    xh_pages page;
    xh_packet welcome;
    assert_ok(xh_open_waiter(&fake.waiter));
    assert_ok(xh_listen(name.text, &fake.waiter, &fake.listener));
    assert_ok(xh_create_pages(sizeof(xh_control), &page));
    assert_ok(xh_encode_message(&(xh_message){.kind = XH_MESSAGE_WELCOME, .has_pages = true, .pages = page.handle},
                                &welcome));
    for (int way = 0; way <= 8; way++) {
        xh_stream_frame frame;
        assert_int_equal(xh_begin_receive(receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT);
        assert_ok(xh_accept(&fake.listener, &fake.connection));
        xh_result expected = send_bad_packet(&fake, welcome, way);
        if (expected == XH_OK) {
            /* Pages that are too small for their frame. */
            xh_message slot = {XH_MESSAGE_SLOT, .route = XH_STREAM_COPIES, .serial = 1, .has_pages = true,
                               .pages = page.handle};
            const xh_texture_desc picture = picture_of(1000, 1000);
            assert_ok(xh_describe_frame(&picture, 1, &slot.shape));
            xh_store_u64(&((xh_control *)(void *)page.data)->slots[0].serial, 1);
            assert_ok(xh_send_packet(&fake.connection, &welcome));
            assert_ok(xh_send_stream_message(&fake.connection, &slot));
            expected = XH_ERROR_INVALID_HANDLE;
        }
        assert_fails(xh_begin_receive(receiver, PATIENCE, &frame), expected, "");
        assert_int_equal(farewell_to(&fake), expected);
        xh_disconnect(&fake.connection);
    }
    xh_close_pages(&page);
    close_impostor(&fake);
    assert_int_equal(count_open_handles(), handles);

    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text});
    xh_stream_frame frame;
    assert_int_equal(xh_begin_receive(receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT);
    receive_up_to(&end, receiver, send_frame(&end, sender, 16, 16));
    xh_close_sender(sender);
    xh_close_receiver(receiver);
    close_end(&end);
}

/* The system closes a killed process's connections one by one, and its listener may be the last. */
static void a_death_is_reported_once(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
    impostor fake = {0};
    xh_stream_frame frame;
    assert_ok(xh_open_waiter(&fake.waiter));
    assert_ok(xh_listen(name.text, &fake.waiter, &fake.listener));
    assert_int_equal(xh_begin_receive(receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT);
    assert_ok(xh_accept(&fake.listener, &fake.connection));
    xh_pages page;
    assert_ok(xh_create_pages(sizeof(xh_control), &page));
    assert_ok(xh_send_stream_message(
        &fake.connection, &(xh_message){.kind = XH_MESSAGE_WELCOME, .has_pages = true, .pages = page.handle}));
    xh_close_pages(&page);
    xh_disconnect(&fake.connection);
    assert_fails(xh_begin_receive(receiver, PATIENCE, &frame), XH_ERROR_PEER_LOST, "died");
    assert_int_equal(xh_begin_receive(receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT);
    close_impostor(&fake);
    assert_fails(xh_begin_receive(receiver, 5 * MILLISECOND, &frame), XH_ERROR_NO_PEER, "no sender");
    xh_close_receiver(receiver);
    close_end(&end);
}

/* As when a receiver connects just after a closing sender has said its goodbyes. */
static void a_sender_that_goes_without_answering_has_not_died(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    impostor fake = {0};
    assert_ok(xh_open_waiter(&fake.waiter));
    assert_ok(xh_listen(name.text, &fake.waiter, &fake.listener));
    xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
    close_impostor(&fake);
    xh_stream_frame frame;
    assert_fails(xh_begin_receive(receiver, 5 * MILLISECOND, &frame), XH_ERROR_NO_PEER, "no sender");
    xh_close_receiver(receiver);
    close_end(&end);
}

static void send_handles_until_closed(void *connection)
{
    const xh_packet packet = {.size = 1, .handle_count = 1, .handles = {open_other_handle()}};
    for (xh_result result = XH_OK; result == XH_OK || result == XH_ERROR_TIMEOUT; thread_yield())
        result = xh_send_packet(connection, &packet);
    close_handle(packet.handles[0]);
}

static void leaving_keeps_no_handle_of_a_message_on_its_way(fixture *r)
{
    (void)r;
    const stream_name name = new_name();
    uint32_t handles = 0;
    for (int round = 0; round < 200; round++) {
        /* The C runtime on Windows opens a handle when it formats its first message. */
        if (round == 1)
            handles = count_open_handles();
        impostor server = {0}, client;
        assert_ok(xh_open_waiter(&server.waiter));
        assert_ok(xh_listen(name.text, &server.waiter, &server.listener));
        connect_impostor(&client, name.text);
        test_thread *thread = thread_start(send_handles_until_closed, &client.connection);
        if (round % 2 == 0)
            assert_ok(xh_accept(&server.listener, &server.connection));
        close_impostor(&server);
        thread_join(thread);
        close_impostor(&client);
    }
    assert_int_equal(count_open_handles(), handles);
}

STREAM_MAIN(VULKAN_TEST(a_bad_receiver_is_dropped_and_harms_no_other), VULKAN_TEST(silent_connections_keep_nobody_out),
            VULKAN_TEST(noise_in_a_control_page_harms_no_other_receiver), VULKAN_TEST(a_receiver_outlives_a_bad_sender),
            VULKAN_TEST(a_death_is_reported_once), VULKAN_TEST(a_sender_that_goes_without_answering_has_not_died),
            VULKAN_TEST(leaving_keeps_no_handle_of_a_message_on_its_way))
