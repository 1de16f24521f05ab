/* Streams between processes, which are frozen and killed. The children are this program again.
 *
 *     stream_processes [TESTS [DEVICE [KILLS]]] */
#include "support/ends.h"

#include "common/os/platform.h"
#include "support/kills.h"
#include "support/renderer.h"

/* The children. They run until they are killed, so one that ends has failed. */

typedef struct role {
    bool sends, is_every_frame, no_sharing;
    xh_api api;
} role;

static xh_result send_for_ever(const renderer *gpu, const char *name, role part)
{
    const xh_sender_desc desc = {name,
                                 part.is_every_frame ? XH_SEND_EVERY_FRAME : XH_SEND_LATEST,
                                 .no_sharing = part.no_sharing,
                                 .timeout_ns = XH_WAIT_FOREVER,
                                 .on_free = gpu->painter->forget,
                                 .context = gpu->painter};
    xh_sender *sender = NULL;
    xh_result result = xh_open_sender(gpu->queue, &desc, &sender);
    puts("open");
    for (uint64_t seed = (uint64_t)own_process_id() << 32; result == XH_OK; seed++) {
        const xh_texture_desc picture = picture_of(40 + (uint32_t)(seed / 7 % 3) * 100, 90);
        xh_stream_frame frame;
        result = xh_wait_receivers(sender, 1, XH_WAIT_FOREVER);
        if (result == XH_OK)
            result = xh_begin_send(sender, &picture, 1, &frame);
        if (result == XH_OK && !gpu->painter->draw(gpu->painter, frame.textures[0], seed))
            result = XH_ERROR_DRIVER;
        memcpy(frame.data + sizeof frame.data - sizeof seed, &seed, sizeof seed);
        if (result == XH_OK)
            result = xh_end_send(sender, &frame);
        /* At full speed it would starve the others on a small machine. */
        if (!part.is_every_frame && seed % 4 == 0)
            (void)xh_wait_receivers(sender, XH_MAX_STREAM_RECEIVERS, MILLISECOND);
    }
    return result;
}

/* Prints the number of each frame that is right. */
static xh_result receive_for_ever(const renderer *gpu, const char *name, role part)
{
    xh_receiver *receiver = NULL;
    xh_result result =
        xh_open_receiver(gpu->queue, &(xh_receiver_desc){name, .no_sharing = part.no_sharing}, &receiver);
    puts("open");
    while (result == XH_OK || result == XH_ERROR_NO_PEER) {
        xh_stream_frame frame;
        result = xh_begin_receive(receiver, XH_WAIT_FOREVER, &frame);
        if (result != XH_OK)
            continue;
        if (renderer_count_wrong(gpu, frame.textures[0], seed_of(&frame)) != 0)
            return XH_ERROR_CORRUPTED;
        const unsigned number = (unsigned)frame.number;
        result = xh_end_receive(receiver, &frame);
        printf("%u\n", number);
    }
    return result;
}

static int play_child(const char *flags, const char *name)
{
    const role part = {flags[0] == '1', flags[1] == '1', flags[2] == '1',
                       flags[3] == '1' ? XH_API_D3D12 : XH_API_VULKAN};
    setvbuf(stdout, NULL, _IONBF, 0);
    guard_packets();
    renderer gpu;
    const xh_result result = !renderer_open(&gpu, part.api)
                                 ? XH_ERROR_DRIVER
                                 : (part.sends ? send_for_ever : receive_for_ever)(&gpu, name, part);
    fprintf(stderr, "a child failed with %s: %s\n", xh_result_name(result), xh_last_error());
    _Exit(EXIT_FAILURE);
}

/* The parent. */

static child start(role part, const char *name)
{
    char flags[8];
    snprintf(flags, sizeof flags, "%d%d%d%d", part.sends, part.is_every_frame, part.no_sharing,
             part.api == XH_API_D3D12);
    child started;
    assert_true(child_start(&started, (const char *[]){"--child", flags, name, NULL}));
    return started;
}

/* Its next line, as a number. */
static uint64_t hear(const child *c)
{
    char line[64];
    assert_non_null(fgets(line, sizeof line, c->output));
    return strtoull(line, NULL, 10);
}

static role random_role(rng *random, bool sends)
{
    const uint64_t bits = rng_next(random) >> 20;
    return (role){sends, bits & 1, bits >> 1 & 1, api_at(bits >> 2 & 1)};
}

static void three_processes_receive_every_frame(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    child receivers[3];
    for (uint32_t i = 0; i < COUNT_OF(receivers); i++)
        receivers[i] = start((role){.no_sharing = i == 2, .api = api_at(i)}, name.text);
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text, XH_SEND_EVERY_FRAME});
    assert_ok(xh_wait_receivers(sender, COUNT_OF(receivers), PATIENCE));
    for (uint32_t i = 0; i < 40; i++)
        send_frame(&end, sender, i < 20 ? 200 : 77, 120);
    xh_stream_link links[COUNT_OF(receivers)];
    assert_int_equal(xh_get_sender_links(sender, links, COUNT_OF(links)), COUNT_OF(links));
    for (size_t i = 0; i < COUNT_OF(links); i++)
        assert_int_equal(links[i].route == XH_STREAM_SHARED,
                         has_shared_handles() && links[i].process_id != receivers[2].id);
    xh_close_sender(sender);
    for (size_t i = 0; i < COUNT_OF(receivers); i++) {
        for (uint64_t number = 0; number <= 40; number++)
            assert_int_equal(hear(&receivers[i]), number);
        assert_true(kill_between_packets(&receivers[i]));
    }
    close_end(&end);
}

static void a_frozen_receiver_holds_up_only_every_frame(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    child frozen = start((role){.api = api_at(r->api == XH_API_VULKAN)}, name.text);
    xh_receiver *awake = open_receiver(&end, (xh_receiver_desc){name.text});
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text, .timeout_ns = XH_NO_WAIT});
    xh_stream_frame frame;
    assert_int_equal(xh_begin_receive(awake, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT);
    assert_ok(xh_wait_receivers(sender, 2, PATIENCE));
    uint64_t number = 0;
    for (uint32_t i = 0; i < 60; i++) {
        if (i % 20 == 5 || i % 20 == 19)
            assert_true(child_freeze(&frozen, i % 20 == 5));
        number = send_frame(&end, sender, 50 + i / 9, 50);
        receive_up_to(&end, awake, number);
    }
    xh_close_receiver(awake);
    xh_close_sender(sender);

    sender = open_sender(&end, (xh_sender_desc){name.text, XH_SEND_EVERY_FRAME, .timeout_ns = 20 * MILLISECOND});
    assert_ok(xh_wait_receivers(sender, 1, PATIENCE));
    assert_true(child_freeze(&frozen, true));
    for (int i = 0; i < 3; i++) {
        send_frame(&end, sender, 50, 50);
        fixture_wait(r);
    }
    const xh_texture_desc picture = picture_of(50, 50);
    assert_fails(xh_begin_send(sender, &picture, 1, &frame), XH_ERROR_TIMEOUT, "receiver in process");
    assert_true(child_freeze(&frozen, false));
    xh_result result = XH_ERROR_TIMEOUT;
    for (const uint64_t deadline_ns = xh_deadline_after(PATIENCE);
         result == XH_ERROR_TIMEOUT && xh_time_until(deadline_ns) > 0;)
        result = xh_begin_send(sender, &picture, 1, &frame);
    assert_ok(result);
    xh_close_sender(sender);
    assert_true(kill_between_packets(&frozen));
    close_end(&end);
}

/* Takes frames until the first other result. */
static xh_result receive_the_rest(const stream_end *end, xh_receiver *receiver, uint64_t timeout_ns)
{
    for (;;) {
        xh_stream_frame frame;
        const xh_result result = xh_begin_receive(receiver, timeout_ns, &frame);
        if (result != XH_OK)
            return result;
        check_frame(end, &frame);
        assert_ok(xh_end_receive(receiver, &frame));
    }
}

static void a_frozen_sender_leaves_the_queue_free(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
    child sender = start((role){.sends = true, .api = api_at(r->api == XH_API_VULKAN)}, name.text);
    uint64_t number = 0;
    for (int i = 0; i < 10; i++) {
        const uint64_t next = receive_frame(&end, receiver);
        assert_true(next > number);
        number = next;
        assert_true(child_freeze(&sender, true));
        assert_int_equal(receive_the_rest(&end, receiver, 5 * MILLISECOND), XH_ERROR_TIMEOUT);
        fixture_wait(r);
        assert_true(child_freeze(&sender, false));
    }
    assert_true(kill_between_packets(&sender));
    assert_fails(receive_the_rest(&end, receiver, PATIENCE), XH_ERROR_PEER_LOST, "died");
    assert_int_equal(receive_the_rest(&end, receiver, XH_NO_WAIT), XH_ERROR_NO_PEER);
    xh_close_receiver(receiver);
    close_end(&end);
}

/* Of each side, on each API. */
static uint32_t kill_count;

static void pause_at_random(rng *random)
{
    xh_mutex mutex;
    xh_condition never;
    xh_mutex_init(&mutex);
    xh_condition_init(&never);
    xh_mutex_lock(&mutex);
    xh_condition_wait(&never, &mutex, rng_below(random, 2 * MILLISECOND));
    xh_mutex_unlock(&mutex);
    xh_condition_destroy(&never);
    xh_mutex_destroy(&mutex);
}

static void kill_senders(const stream_end *end, rng *random, uint32_t count)
{
    const stream_name name = new_name();
    xh_receiver *receiver = open_receiver(end, (xh_receiver_desc){name.text});
    for (uint32_t kill = 0; kill < count; kill++) {
        const role part = random_role(random, true);
        child sender = start(part, name.text);
        hear(&sender);
        xh_stream_frame held = {0};
        const xh_result first = xh_begin_receive(receiver, rng_below(random, 4) == 0 ? XH_NO_WAIT : PATIENCE, &held);
        assert_true(first == XH_OK || first == XH_ERROR_TIMEOUT);
        for (uint64_t left = first == XH_OK ? rng_below(random, 9) : 0, last = held.number; left > 0; left--) {
            const uint64_t number = receive_frame(end, receiver);
            assert_true(part.is_every_frame ? number == last + 1 : number > last);
            last = number;
        }
        pause_at_random(random);
        assert_true(kill_between_packets(&sender));
        if (first == XH_OK) {
            assert_fails(receive_the_rest(end, receiver, PATIENCE), XH_ERROR_PEER_LOST, name.text);
            check_frame(end, &held);
            assert_ok(xh_end_receive(receiver, &held));
        } else {
            /* It may not have lived to answer. */
            const xh_result last = receive_the_rest(end, receiver, XH_NO_WAIT);
            assert_true(last == XH_ERROR_PEER_LOST || last == XH_ERROR_NO_PEER);
        }
    }
    /* The last textures go in a call that finds the queue done with them. */
    const uint64_t deadline_ns = xh_deadline_after(PATIENCE);
    while (xh_get_counts(end->fixture->allocator, XH_ALL_HEAPS).allocation_count > 0) {
        assert_true(xh_time_until(deadline_ns) > 0);
        assert_int_equal(receive_the_rest(end, receiver, MILLISECOND), XH_ERROR_NO_PEER);
    }
    xh_close_receiver(receiver);
}

/* A receiver in this process checks that the others' deaths tear nothing. */
static void kill_receivers(const stream_end *end, rng *random, uint32_t count)
{
    for (int mode = XH_SEND_LATEST; mode <= XH_SEND_EVERY_FRAME; mode++) {
        const stream_name name = new_name();
        xh_sender *sender = open_sender(end, (xh_sender_desc){name.text, (xh_send_mode)mode});
        xh_receiver *witness = open_receiver(end, (xh_receiver_desc){name.text});
        for (uint32_t kill = 0; kill < count / 2; kill++) {
            child receiver = start(random_role(random, false), name.text);
            assert_ok(xh_wait_receivers(sender, 2, PATIENCE));
            const uint64_t frames = rng_below(random, 8);
            for (uint64_t i = 0; i < frames + 3; i++) {
                const uint64_t number = send_frame(end, sender, 60 + (uint32_t)rng_below(random, 8) / 7, 60);
                if (i == frames) {
                    pause_at_random(random);
                    assert_true(kill_between_packets(&receiver));
                }
                receive_up_to(end, witness, number);
            }
            assert_fails(xh_poll_sender(sender), XH_ERROR_PEER_LOST, name.text);
            assert_ok(xh_poll_sender(sender));
            assert_int_equal(xh_get_sender_links(sender, NULL, 0), 1);
            assert_true(xh_get_counts(end->fixture->allocator, XH_ALL_HEAPS).allocation_count < 40);
        }
        xh_close_receiver(witness);
        xh_close_sender(sender);
    }
}

static void survive_kills(fixture *r, void (*kill)(const stream_end *, rng *, uint32_t))
{
    rng random = {r->api};
    stream_end end = open_end(r);
    /* A driver may open handles of its own on first use, and the queue has some for each submit in flight. */
    kill(&end, &random, 2);
    close_end(&end);
    const uint32_t handles = count_open_handles();
    end = open_end(r);
    kill(&end, &random, kill_count);
    close_end(&end);
    assert_true(count_open_handles() <= handles);
}

static void senders_die_at_random(fixture *r)
{
    survive_kills(r, kill_senders);
}

static void receivers_die_at_random(fixture *r)
{
    survive_kills(r, kill_receivers);
}

int main(int argc, char **argv)
{
    static const fixture_test tests[] = {FIXTURE_TEST(three_processes_receive_every_frame),
                                         FIXTURE_TEST(a_frozen_receiver_holds_up_only_every_frame),
                                         FIXTURE_TEST(a_frozen_sender_leaves_the_queue_free),
                                         FIXTURE_TEST(senders_die_at_random), FIXTURE_TEST(receivers_die_at_random)};
    choose_stand_in();
    if (argc == 4 && strcmp(argv[1], "--child") == 0)
        return play_child(argv[2], argv[3]);
    /* Starting a process under Wine takes ten times as long, and under an emulator longer still. */
    const uint32_t usual_kills = under_emulator() ? 8 : under_wine() ? 24 : 200;
    const uint32_t kills = argc > 3 ? (uint32_t)strtoul(argv[3], NULL, 10) : usual_kills;
    kill_count = kills / 4;
    if (kill_count < 2) {
        fputs("the number of kills must be at least 8\n", stderr);
        return EXIT_FAILURE;
    }
    return fixture_run(tests, COUNT_OF(tests), false, argc, argv);
}
