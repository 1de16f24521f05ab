/* Changing pixels go back and forth: between a device of either API and a Vulkan one, in one process and in two. */
#include "common/queue/queue.h"
#include "support/side.h"

#define FRAMES (under_emulator() ? 120U : 1000U) /* an odd multiple of the number of textures */

enum {
    WIDTH = 64, /* of the frames that nobody waits for; its rows need no padding on D3D12 */
    HEIGHT = 32,
    FRAME_BYTES = WIDTH * HEIGHT * 4,
};

#define TARGET (XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_SAMPLED)

static const xh_texture_desc textures[] = {
    {.width = 67, .height = 41, .format = XH_FORMAT_RGBA8_UNORM, .usage = TARGET},
    {.width = 1, .height = 1, .format = XH_FORMAT_BGRA8_SRGB},
    {.width = 33, .height = 7, .mips = 3, .format = XH_FORMAT_RGBA16_UINT, .usage = TARGET},
    {.width = 13, .height = 29, .layers = 3, .format = XH_FORMAT_R8_UNORM},
    {.width = 19, .height = 5, .layers = 2, .mips = 2, .format = XH_FORMAT_R32_UINT, .usage = XH_TEXTURE_STORAGE},
    {.width = 9, .height = 5, .depth = 3, .format = XH_FORMAT_RG16_UINT},
    {.width = 5, .height = 5, .format = XH_FORMAT_RGB10A2_UNORM, .dimension = XH_DIMENSION_CUBE},
    {.width = 23, .height = 11, .format = XH_FORMAT_D16_UNORM, .usage = XH_TEXTURE_DEPTH_STENCIL | XH_TEXTURE_SAMPLED},
};

static xh_state state_for(const xh_texture_desc *texture, uint32_t frame)
{
    const xh_state usual = (texture->usage & XH_TEXTURE_RENDER_TARGET) != 0   ? XH_STATE_RENDER_TARGET
                           : (texture->usage & XH_TEXTURE_STORAGE) != 0       ? XH_STATE_STORAGE
                           : (texture->usage & XH_TEXTURE_DEPTH_STENCIL) != 0 ? XH_STATE_DEPTH_WRITE
                                                                              : XH_STATE_READ;
    const xh_state states[] = {XH_STATE_COMMON, usual, XH_STATE_COPY_SOURCE};
    return states[frame % COUNT_OF(states)];
}

/* Checks frame - 1, which the other side wrote, and answers with `frame`. The fence counts frames. */
static void take_turn(const side *s, xh_allocation *texture, uint32_t frame, bool is_first)
{
    const xh_texture_desc desc = xh_get_texture_desc(texture);
    const xh_state state = is_first ? XH_STATE_COMMON : state_for(&desc, frame);
    if (!is_first) {
        acquire_into(s, texture, state, frame - 1);
        fixture_check(s->fixture, texture, frame - 1);
    }
    fixture_fill(s->fixture, texture, frame);
    release_from(s, texture, state, frame);
}

#define FRAMES_EACH (FRAMES / (uint32_t)COUNT_OF(textures))

static void frames_go_back_and_forth(fixture *r)
{
    fixture *other = open_vulkan();
    side sides[2];
    open_sides(r, other, &sides[0], &sides[1]);
    print_message("the fence is on the %s\n", xh_is_gpu_fence(sides[0].fence) ? "GPU" : "CPU");
    uint32_t frame = 1;
    /* An odd number of turns, so that each side is the first writer of every other texture. */
    for (size_t i = 0; i < COUNT_OF(textures); i++) {
        xh_allocation *views[2];
        assert_ok(xh_create_texture_pair(r->allocator, other->allocator, &textures[i], NULL, &views[0], &views[1]));
        for (uint32_t turn = 0; turn < FRAMES_EACH + 2; turn++, frame++)
            take_turn(&sides[frame % 2], views[frame % 2], frame, turn == 0);
        fixture_wait(r), fixture_wait(other);
        xh_free(views[i % 2]), xh_free(views[1 - i % 2]);
    }
    close_side(&sides[0]), close_side(&sides[1]);
    fixture_close(other);
}

static void frames_of_a_vulkan_texture_go_back_and_forth(fixture *r)
{
    fixture *other = open_vulkan();
    xh_share_support support;
    assert_ok(xh_can_share_texture(other->allocator, r->allocator, &textures[0], &support));
    if (!support.first_can_create)
        fixture_close(other);
    skip_unless(support.first_can_create, "this D3D12 opens nothing of Vulkan's");
    side sides[2];
    open_sides(r, other, &sides[0], &sides[1]);
    uint32_t frame = 1;
    for (size_t i = 0; i < COUNT_OF(textures); i++) {
        xh_allocation *views[2] = {NULL, fixture_texture(other, &textures[i], &(xh_allocation_desc){.shared = true})};
        assert_ok(xh_share(views[1], r->allocator, &views[0]));
        for (uint32_t turn = 0; turn < 12; turn++, frame++)
            take_turn(&sides[frame % 2], views[frame % 2], frame, turn == 0);
        fixture_wait(r), fixture_wait(other);
        xh_free(views[1]), xh_free(views[0]);
    }
    close_side(&sides[0]), close_side(&sides[1]);
    fixture_close(other);
}

/* Frames with no wait between them, so that only the hand-over orders the two devices. */

typedef struct stream {
    side side;
    xh_allocation *texture;
    xh_allocation *sent;
    xh_allocation *received;
} stream;

static void copy_frame(const stream *s, uint32_t frame, bool to_buffer, xh_commands *commands)
{
    const xh_texel_copy copy = {.texture = xh_resource_of(s->texture),
                                .buffer = xh_resource_of(to_buffer ? s->received : s->sent),
                                .offset = (uint64_t)(frame / 2) * FRAME_BYTES,
                                .row_pitch = WIDTH * 4,
                                .to_buffer = to_buffer,
                                .box = {.extent = {WIDTH, HEIGHT, 1}}};
    xh_record_texel_copy(commands, &copy);
}

static void queue_turn(const stream *s, uint32_t frame)
{
    if (frame > 0)
        acquire_into(&s->side, s->texture, XH_STATE_COPY_SOURCE, frame);
    xh_commands *commands = NULL;
    assert_ok(xh_begin_commands(s->side.queue, &commands));
    if (frame > 0)
        copy_frame(s, frame - 1, true, commands);
    const xh_barrier barriers[] = {
        {xh_resource_of(s->texture), frame > 0 ? XH_STATE_COPY_SOURCE : XH_STATE_UNDEFINED,
         .after = XH_STATE_COPY_DESTINATION},
        {xh_resource_of(s->received), XH_STATE_COPY_DESTINATION, .after = XH_STATE_COMMON},
    };
    xh_record_barriers(commands, barriers, COUNT_OF(barriers));
    copy_frame(s, frame % FRAMES, false, commands);
    xh_ticket ticket;
    assert_ok(xh_submit_commands(s->side.queue, commands, NULL, &ticket));
    release_from(&s->side, s->texture, XH_STATE_COPY_DESTINATION, frame + 1);
}

static void frames_need_no_other_wait(fixture *r)
{
    fixture *other = open_vulkan();
    stream streams[2];
    open_sides(r, other, &streams[0].side, &streams[1].side);
    const xh_texture_desc texture = {.width = WIDTH, .height = HEIGHT, .format = XH_FORMAT_RGBA8_UINT};
    assert_ok(xh_create_texture_pair(r->allocator, other->allocator, &texture, NULL, &streams[0].texture,
                                     &streams[1].texture));
    for (uint32_t i = 0; i < 2; i++) {
        fixture *own = streams[i].side.fixture;
        const uint64_t size = (uint64_t)FRAMES / 2 * FRAME_BYTES;
        streams[i].sent = fixture_buffer(own, size, 0, &(xh_allocation_desc){.access = XH_ACCESS_WRITE});
        streams[i].received = fixture_buffer(own, size, 0, &(xh_allocation_desc){.access = XH_ACCESS_READ});
        fixture_fill(own, streams[i].sent, i + 1);
    }
    for (uint32_t frame = 0; frame <= FRAMES; frame++)
        queue_turn(&streams[frame % 2], frame);
    assert_ok(xh_wait_fence(streams[1].side.fence, FRAMES + 1, 30000 * MILLISECOND));
    for (uint32_t i = 0; i < 2; i++) {
        fixture *own = streams[i].side.fixture;
        close_side(&streams[i].side);
        fixture_check(own, streams[i].received, 2 - i);
        xh_free(streams[i].texture), xh_free(streams[i].sent), xh_free(streams[i].received);
    }
    fixture_close(other);
}

/* Another process. It always runs Vulkan, and writes the even frames. */

static void send_and_close(const xh_channel *channel, xh_share_record *record)
{
    assert_ok(xh_send_record(channel, record));
    xh_close_record(record);
}

static void take_turns(const side *s, xh_allocation *texture, size_t index, uint32_t parity)
{
    const uint32_t turns = FRAMES_EACH + 1;
    for (uint32_t turn = parity; turn < turns; turn += 2)
        take_turn(s, texture, (uint32_t)index * turns + turn + 1, turn == 0);
    assert_ok(xh_wait_fence(s->fence, (index + 1) * turns, 60000 * MILLISECOND));
    fixture_wait(s->fixture);
    xh_free(texture);
}

static int run_peer(const char *role, const char *address)
{
    const xh_channel channel = connect_to_parent(address);
    fixture *r = open_vulkan();
    side own = open_side(r);
    xh_share_record record;
    assert_ok(xh_receive_record(&channel, &record));
    assert_ok(xh_import_fence(r->allocator, &record, &own.fence));
    xh_close_record(&record);
    assert_ok(xh_signal_fence(own.fence, 1));
    if (strcmp(role, "dies") == 0)
        _Exit(3);
    xh_destroy_fence(own.fence);
    assert_ok(xh_receive_record(&channel, &record));
    assert_ok(xh_import_fence(r->allocator, &record, &own.fence));
    xh_close_record(&record);
    for (size_t i = 0; i < COUNT_OF(textures); i++) {
        xh_allocation *texture = NULL;
        assert_ok(xh_receive_record(&channel, &record));
        assert_ok(xh_import(r->allocator, &record, NULL, &texture));
        xh_close_record(&record);
        take_turns(&own, texture, i, 1);
    }
    close_side(&own);
    fixture_close(r);
    return EXIT_SUCCESS;
}

static void send_fence(side *own, const peer *other)
{
    xh_share_record record;
    assert_ok(xh_create_fence(own->fixture->allocator, NULL, &own->fence));
    assert_ok(xh_export_fence(own->fence, &record));
    send_and_close(&other->channel, &record);
}

/* Returns when the peer has opened its device and raised a first fence to 1. */
static peer meet_peer(side *own, const char *role)
{
    const peer other = start_peer(role);
    send_fence(own, &other);
    assert_ok(xh_wait_fence(own->fence, 1, 120000 * MILLISECOND));
    return other;
}

static void frames_go_to_another_process_and_back(fixture *r)
{
    side own = open_side(r);
    peer other = meet_peer(&own, "answers");
    xh_destroy_fence(own.fence);
    send_fence(&own, &other);
    for (size_t i = 0; i < COUNT_OF(textures); i++) {
        xh_allocation *texture = fixture_texture(r, &textures[i], &(xh_allocation_desc){.shared = true});
        xh_share_record record;
        assert_ok(xh_export(texture, &record));
        send_and_close(&other.channel, &record);
        take_turns(&own, texture, i, 0);
    }
    assert_int_equal(finish_peer(&other), EXIT_SUCCESS);
    close_side(&own);
}

static void a_dead_peer_gives_a_timeout(fixture *r)
{
    side own = open_side(r);
    peer other = meet_peer(&own, "dies");
    xh_share_record record;
    assert_fails(xh_receive_record(&other.channel, &record), XH_ERROR_SYSTEM, "");
    assert_int_equal(finish_peer(&other), 3);
    assert_fails(xh_wait_fence(own.fence, 2, 20 * MILLISECOND), XH_ERROR_TIMEOUT, "value 2");
    assert_ok(xh_signal_fence(own.fence, 2));
    assert_ok(xh_acquire(own.queue, &(xh_handover_desc){.fence = own.fence, .value = 2}));
    close_side(&own);
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "--peer") == 0)
        return run_peer(argv[2], argv[3]);
    static fixture_test tests[] = {
        FIXTURE_TEST(frames_go_back_and_forth),    D3D12_TEST(frames_of_a_vulkan_texture_go_back_and_forth),
        FIXTURE_TEST(frames_need_no_other_wait),   FIXTURE_TEST(frames_go_to_another_process_and_back),
        FIXTURE_TEST(a_dead_peer_gives_a_timeout),
    };
    return run_sharing_tests(tests, COUNT_OF(tests), argc, argv);
}
