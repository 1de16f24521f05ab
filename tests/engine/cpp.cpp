/* The C++ headers, as C++11 on real devices. cmocka's longjmp would skip destructors, so a failure ends the program. */
#include "support/d3d12_device.h"
#include "support/vulkan_device.h"

#include <crossheap/d3d12.hpp>
#include <crossheap/vulkan.hpp>

#include <chrono>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "consumer/engine/require.h"

#define REQUIRE_OK(call) REQUIRE((call) == XH_OK)

template <typename T> static constexpr bool only_moves()
{
    return !std::is_copy_constructible<T>::value && !std::is_copy_assignable<T>::value &&
           std::is_nothrow_move_constructible<T>::value && std::is_nothrow_move_assignable<T>::value;
}
static_assert(only_moves<xh::unique_allocation>() && only_moves<xh::unique_staging>() &&
                  only_moves<xh::unique_virtual_range>(),
              "");
static_assert(sizeof(xh::unique_allocation) == sizeof(void *), "");
static_assert(!std::is_convertible<xh_allocation *, xh::unique_allocation>::value, "taking ownership is explicit");
static_assert(!std::is_convertible<xh::unique_allocation, xh_allocation *>::value, "a temporary gives no pointer");

template <typename T> static auto can_free(int) -> decltype(xh_free(std::declval<T &>()), std::true_type());
template <typename T> static std::false_type can_free(...);
static_assert(decltype(can_free<xh_allocation *>(0))::value && !decltype(can_free<xh::unique_allocation>(0))::value,
              "");

/* Over drm-shim, commands are accepted and never carried out, and nothing can be exported. */
static bool runs_commands()
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded == nullptr || strstr(preloaded, "noop_drm_shim") == nullptr;
}

static uint64_t count(xh_allocator *allocator)
{
    return xh_get_counts(allocator, XH_ALL_HEAPS).allocation_count;
}

static xh_texture_desc picture()
{
    xh_texture_desc desc = {4, 4};
    desc.format = XH_FORMAT_RGBA8_UNORM;
    return desc;
}

static void handles_own_one_object_each(xh_allocator *allocator)
{
    std::vector<xh::unique_allocation> buffers;
    for (int i = 0; i < 10; i++) {
        buffers.emplace_back();
        REQUIRE_OK(xh::create_buffer(allocator, {256, XH_BUFFER_VERTEX}, {}, buffers.back()));
    }
    buffers.erase(buffers.begin());
    REQUIRE(count(allocator) == 9);

    xh::unique_allocation &first = buffers[0];
    REQUIRE(xh::create_buffer(allocator, {0}, {}, first) == XH_ERROR_INVALID_ARGUMENT);
    REQUIRE(xh_get_info(first).size == 256);
    REQUIRE_OK(xh::create_buffer(allocator, {512}, {XH_ACCESS_WRITE}, first));
    REQUIRE(xh_get_info(first).size == 512 && xh_get_info(first).mappable && count(allocator) == 9);
    first = std::move(buffers[0]);
    REQUIRE(first && count(allocator) == 9);

    const xh_buffer_desc desc = {1024};
    REQUIRE_OK(xh_create_buffer(allocator, &desc, nullptr, first.put()));
    xh_free(first.release());
    REQUIRE(!first && count(allocator) == 8);
    buffers[1] = nullptr;
    buffers[2] = {};
    REQUIRE(count(allocator) == 6);
}

static void assigning_a_struct_destroys_its_pool(xh_allocator *allocator)
{
    struct level {
        xh::unique_pool pool;
        xh::unique_allocation buffer;
    } current;
    const uint64_t blocks = xh_get_counts(allocator, XH_ALL_HEAPS).block_count;
    REQUIRE_OK(xh::create_pool(allocator, {nullptr, nullptr, XH_CONTENTS_BUFFERS}, current.pool));
    xh_allocation_desc in_pool = {};
    in_pool.pool = current.pool;
    REQUIRE_OK(xh::create_buffer(allocator, {8}, in_pool, current.buffer));
    current = level();
    REQUIRE(xh_get_counts(allocator, XH_ALL_HEAPS).block_count <= blocks);
}

static void pools_runs_and_dumps_end_with_their_scope(xh_allocator *allocator)
{
    xh_pool_desc desc = {};
    desc.contents = XH_CONTENTS_BUFFERS;
    desc.name = "level one";
    xh::unique_dump dump;
    {
        xh::unique_pool pool;
        REQUIRE_OK(xh::create_pool(allocator, desc, pool));
        for (int i = 0; i < 2; i++) { /* the second would fail if the first still had the pool */
            xh::unique_defrag run;
            REQUIRE_OK(xh::begin_defrag(allocator, {pool}, run));
        }
        REQUIRE_OK(xh::dump(allocator, XH_DUMP_MAP, dump));
        REQUIRE(strstr(dump.get(), "level one"));
    }
    REQUIRE_OK(xh::dump(allocator, XH_DUMP_MAP, dump));
    REQUIRE(!strstr(dump.get(), "level one"));
}

static void transfers_take_handles(xh_allocator *allocator, xh_queue *queue)
{
    xh::unique_uploader uploader;
    xh::unique_frame_ring ring;
    xh::unique_allocation buffer, retired;
    REQUIRE_OK(xh::create_uploader({queue}, uploader));
    REQUIRE_OK(xh::create_frame_ring({queue, 65536}, ring));
    REQUIRE_OK(xh::create_buffer(allocator, {8}, {}, buffer));
    REQUIRE_OK(xh::create_buffer(allocator, {8}, {}, retired));

    xh::unique_staging staging, abandoned;
    REQUIRE_OK(xh::stage_buffer(uploader, retired, {}, 8, abandoned));
    REQUIRE_OK(xh::stage_buffer(uploader, buffer, {}, 8, staging));
    abandoned = std::move(staging);
    memcpy(abandoned.data, "handles", 8);
    REQUIRE_OK(xh_commit_staging(&abandoned));
    xh::unique_capture capture;
    xh_ticket ticket;
    REQUIRE_OK(xh::capture_buffer(uploader, buffer, {}, 8, capture));
    REQUIRE_OK(xh_submit_uploads(uploader, &ticket));
    REQUIRE_OK(xh_wait_capture(&capture, XH_WAIT_FOREVER));
    REQUIRE(!runs_commands() || memcmp(capture.data, "handles", 8) == 0);

    REQUIRE(xh::free_after_frame(nullptr, retired) == XH_ERROR_INVALID_ARGUMENT && retired);
    REQUIRE_OK(xh::free_after_frame(ring, retired));
    REQUIRE_OK(xh::free_after(ticket, buffer));
    REQUIRE(!retired && !buffer);
}

static void records_close_their_handles(xh_allocator *allocator)
{
    xh_allocation_desc shared = {};
    shared.shared = true;
    xh::unique_allocation texture, view;
    xh::unique_record record;
    REQUIRE_OK(xh::create_texture(allocator, picture(), shared, texture));
    REQUIRE_OK(xh::export_allocation(texture, record));
    REQUIRE_OK(xh::import_allocation(allocator, record, {}, view));
    const xh_share_record copy = static_cast<const xh_share_record &>(record);
    record.reset();
    REQUIRE(xh::import_allocation(allocator, copy, {}, view) == XH_ERROR_INVALID_HANDLE && view);
}

static void streams_close(xh_queue *queue)
{
    /* Other runs of this test may be under way. */
    const std::string name = "c++ " + std::to_string(std::chrono::steady_clock::now().time_since_epoch().count());
    for (int i = 0; i < 2; i++) { /* the second would fail if the first still had the name */
        xh::unique_sender sender;
        xh::unique_receiver receiver;
        xh_stream_frame frame;
        REQUIRE_OK(xh::open_sender(queue, {name.c_str()}, sender));
        REQUIRE_OK(xh::open_receiver(queue, {name.c_str()}, receiver));
        REQUIRE_OK(xh::begin_send(sender, picture(), frame));
        REQUIRE(xh_get_texture_desc(frame.textures[0]).width == 4);
        REQUIRE_OK(xh::end_send(sender, frame));
    }
}

static void virtual_ranges_return_to_their_space()
{
    xh::unique_virtual space;
    REQUIRE_OK(xh::create_virtual({100}, space));
    {
        xh::unique_virtual_range range, other;
        REQUIRE_OK(xh::virtual_allocate(space, {60}, range));
        REQUIRE(xh::virtual_allocate(space, {60}, range) == XH_ERROR_NO_SPACE);
        REQUIRE_OK(xh::virtual_allocate(space, {40}, other));
        other = std::move(range);
        REQUIRE(xh_virtual_get_info(other).size == 60 && xh_virtual_get_counts(space).allocation_bytes == 60);
    }
    REQUIRE(xh_virtual_get_counts(space).allocation_count == 0);
}

static void use(xh::unique_allocator &allocator, xh::unique_queue &queue)
{
    assigning_a_struct_destroys_its_pool(allocator);
    handles_own_one_object_each(allocator);
    pools_runs_and_dumps_end_with_their_scope(allocator);
    transfers_take_handles(allocator, queue);
    const xh_texture_desc texture = picture();
    if (runs_commands() && xh_can_share_texture(allocator, allocator, &texture, nullptr) == XH_OK)
        records_close_their_handles(allocator);
    if (runs_commands())
        streams_close(queue);
    REQUIRE(count(allocator) == 0);
    queue.reset();
    allocator.reset();
}

static void count_blocks(void *total, const xh_block_event *event)
{
    *static_cast<int *>(total) += event->created ? 1 : -1;
}

/* A member of each kind that others are made from, each before those others. */
struct renderer {
    xh::unique_allocator allocator;
    xh::unique_queue queue;
    xh::unique_uploader uploader;
    xh::unique_pool pool;
    xh::unique_allocation buffer;
    xh::unique_staging staging;
    xh::unique_virtual space;
    xh::unique_virtual_range range;
};

static void reject_warnings(void *, xh_log_level level, const char *)
{
    REQUIRE(level < XH_LOG_WARNING);
}

static renderer open_renderer(const vulkan_device *vulkan, const xh_vk_allocator_desc &desc)
{
    renderer r;
    REQUIRE_OK(xh::vk_create_allocator(desc, r.allocator));
    REQUIRE_OK(xh::vk_create_queue(r.allocator, {vulkan->graphics.queue, vulkan->graphics.family}, r.queue));
    REQUIRE_OK(xh::create_uploader({r.queue}, r.uploader));
    REQUIRE_OK(xh::create_pool(r.allocator, {nullptr, nullptr, XH_CONTENTS_BUFFERS}, r.pool));
    xh_allocation_desc in_pool = {};
    in_pool.pool = r.pool;
    REQUIRE_OK(xh::create_buffer(r.allocator, {8}, in_pool, r.buffer));
    REQUIRE_OK(xh::stage_buffer(r.uploader, r.buffer, {}, 8, r.staging));
    REQUIRE_OK(xh::create_virtual({100}, r.space));
    REQUIRE_OK(xh::virtual_allocate(r.space, {60}, r.range));
    return r;
}

static void structs_of_handles_can_be_assigned(const vulkan_device *vulkan, xh_vk_allocator_desc desc)
{
    int blocks = 0;
    desc.settings.log = reject_warnings;
    desc.settings.on_block = count_blocks;
    desc.settings.context = &blocks;
    std::vector<renderer> renderers;
    renderers.push_back(open_renderer(vulkan, desc));
    const int blocks_of_one = blocks;
    renderers.push_back(open_renderer(vulkan, desc));
    renderers.push_back(open_renderer(vulkan, desc));
    renderers.erase(renderers.begin());
    REQUIRE(blocks == 2 * blocks_of_one);

    renderer &first = renderers[0];
    first = open_renderer(vulkan, desc);
    first = std::move(renderers[0]);
    REQUIRE(blocks == 2 * blocks_of_one);
    REQUIRE_OK(xh_commit_staging(&first.staging));
    first = renderer();
    REQUIRE(blocks == blocks_of_one && !first.allocator);
}

int main()
{
    virtual_ranges_return_to_their_space();
    int blocks = 0;
    xh_allocator_settings settings = {};
    settings.on_block = count_blocks;
    settings.context = &blocks;
    xh::unique_allocator allocator;
    xh::unique_queue queue;

    vulkan_device *vulkan = vulkan_open(nullptr);
    REQUIRE(vulkan);
    xh_vk_allocator_desc for_vulkan = vulkan_allocator_desc(vulkan);
    for_vulkan.settings = settings;
    REQUIRE_OK(xh::vk_create_allocator(for_vulkan, allocator));
    REQUIRE_OK(xh::vk_create_queue(allocator, {vulkan->graphics.queue, vulkan->graphics.family}, queue));
    use(allocator, queue);
    structs_of_handles_can_be_assigned(vulkan, for_vulkan);
    vulkan_close(vulkan);

    d3d12_device *d3d12 = d3d12_open(nullptr);
    REQUIRE(d3d12);
    xh_d3d12_allocator_desc for_d3d12 = d3d12_allocator_desc(d3d12);
    for_d3d12.settings = settings;
    REQUIRE_OK(xh::d3d12_create_allocator(for_d3d12, allocator));
    REQUIRE_OK(xh::d3d12_create_queue(allocator, {d3d12->queue}, queue));
    use(allocator, queue);
    d3d12_close(d3d12);
    REQUIRE(blocks == 0);
    return EXIT_SUCCESS;
}
