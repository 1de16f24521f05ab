/* Resources that the engine owns. Here they come from a second allocator. */
#include "upload/support/model.h"
#include "upload/support/upload_fixture.h"

#define BUFFER_SIZE 5000

static const xh_texture_desc picture = {
    .width = 40, .height = 24, .layers = 2, .mips = 3, .format = XH_FORMAT_RGBA8_UNORM};

typedef struct engine {
    xh_allocator *allocator;
    xh_allocation *buffer;
    xh_allocation *texture;
} engine;

static engine open_engine(fixture *r)
{
    engine e = {0};
    assert_ok(fixture_create_allocator(r, &(xh_allocator_settings){0}, &e.allocator));
    assert_ok(xh_create_buffer(e.allocator, &(xh_buffer_desc){BUFFER_SIZE, XH_BUFFER_VERTEX}, NULL, &e.buffer));
    assert_ok(xh_create_texture(e.allocator, &picture, NULL, &e.texture));
    return e;
}

static void close_engine(const engine *e)
{
    xh_free(e->buffer);
    xh_free(e->texture);
    assert_int_equal(xh_destroy_allocator(e->allocator), 0);
}

/* On Vulkan it claims only the transfer bits of `copies`. */
static xh_allocation *wrap_with(fixture *r, xh_allocation *own, uint32_t copies)
{
    xh_allocation *wrapped = NULL;
#if XH_VULKAN
    const VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = BUFFER_SIZE,
                                       .usage = copies | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    const VkImageCreateInfo image = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D,
                                     .format = VK_FORMAT_R8G8B8A8_UNORM,  .extent = {picture.width, picture.height, 1},
                                     .mipLevels = picture.mips,           .arrayLayers = picture.layers,
                                     .samples = VK_SAMPLE_COUNT_1_BIT,    .usage = copies | VK_IMAGE_USAGE_SAMPLED_BIT};
    if (r->api == XH_API_VULKAN && xh_get_info(own).kind == XH_KIND_BUFFER)
        assert_ok(xh_vk_wrap_buffer(r->allocator, xh_vk_buffer(own), &buffer, "theirs", &wrapped));
    else if (r->api == XH_API_VULKAN)
        assert_ok(xh_vk_wrap_image(r->allocator, xh_vk_image(own), &image, "theirs", &wrapped));
#endif
#if XH_D3D12
    (void)copies;
    if (r->api == XH_API_D3D12)
        assert_ok(xh_d3d12_wrap_resource(r->allocator, xh_d3d12_resource(own), "theirs", &wrapped));
#endif
    return wrapped;
}

static xh_allocation *wrap(fixture *r, xh_allocation *own)
{
    return wrap_with(r, own, VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
}

static void uploads_and_readbacks_reach_the_engines_resources(fixture *r)
{
    const engine e = open_engine(r);
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.with_copy_queue = true});
    xh_allocation *const own[] = {e.buffer, e.texture};
    expect_state(r, XH_STATE_READ);
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        rng random = {i};
        model m = model_of(wrap(r, own[i]), i);
        assert_ok(
            model_upload(d.uploader, &m, own[i] == e.texture ? XH_STATE_UNDEFINED : XH_STATE_AUTO, XH_STATE_AUTO));
        for (int change = 0; change < 10; change++)
            assert_ok(model_scribble(d.uploader, &m, &random));
        model_check(d.uploader, &m);
        xh_free(m.allocation);
        m.allocation = own[i];
        model_check_on_fixture(r, &m);
        free(m.bytes);
    }
    upload_fixture_close(&d);
    close_engine(&e);
}

static void copies_go_to_and_from_them(fixture *r)
{
    const engine e = open_engine(r);
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_allocation *buffer = wrap(r, e.buffer), *texture = wrap(r, e.texture);
    const xh_texture_desc desc = xh_get_texture_desc(e.texture);
    xh_allocation *our_buffer = fixture_buffer(r, BUFFER_SIZE, 0, NULL), *our_texture = fixture_texture(r, &desc, NULL);
    const xh_texture_transfer in_common = {.before = XH_STATE_COMMON};
    fixture_fill(r, our_buffer, 1);
    fixture_fill(r, e.texture, 2);
    assert_ok(xh_copy_buffer(d.uploader, buffer, NULL, our_buffer, NULL, BUFFER_SIZE));
    assert_ok(xh_copy_texture(d.uploader, our_texture, &(xh_texture_transfer){.after = XH_STATE_COMMON}, texture,
                              &in_common));
    xh_free(buffer);
    xh_free(texture);
    fixture_check(r, e.buffer, 1);
    fixture_check(r, our_texture, 2);
    xh_free(our_buffer);
    xh_free(our_texture);
    upload_fixture_close(&d);
    close_engine(&e);
}

/* The engine destroys its resource right after xh_free, so nothing of crossheap's may still refer to it. */
static void freeing_the_wrapper_finishes_its_transfers(fixture *r)
{
    const engine e = open_engine(r);
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    uint8_t *bytes = random_bytes(1, BUFFER_SIZE);
    uint8_t actual[BUFFER_SIZE];
    xh_allocation *wrapped = wrap(r, e.buffer);
    assert_ok(xh_upload_buffer(d.uploader, wrapped, NULL, bytes, BUFFER_SIZE));
    xh_free(wrapped);
    fixture_read_buffer(r, e.buffer, 0, actual, BUFFER_SIZE);
    assert_same_bytes(actual, bytes, BUFFER_SIZE);

    xh_staging staging;
    wrapped = wrap(r, e.buffer);
    assert_ok(xh_stage_buffer(d.uploader, wrapped, NULL, 100, &staging));
    xh_free(wrapped);
    close_engine(&e);
    assert_fails(xh_commit_staging(&staging), XH_ERROR_FREED, "");
    xh_cancel_staging(&staging);
    finish_uploads(d.uploader);
    free(bytes);
    upload_fixture_close(&d);
}

static void its_state_is_never_guessed(fixture *r)
{
    const engine e = open_engine(r);
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model m = model_of(wrap(r, e.texture), 1);
    assert_fails(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_INVALID_ARGUMENT, "before");
    fixture_fill(r, e.texture, 2);
    assert_ok(model_upload(d.uploader, &m, XH_STATE_COMMON, XH_STATE_READ));
    finish_uploads(d.uploader);
    assert_fails(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_INVALID_ARGUMENT, "before");
    assert_ok(xh_set_texture_state(m.allocation, XH_STATE_READ));
    model_check(d.uploader, &m);
    model_free(&m);
    upload_fixture_close(&d);
    close_engine(&e);
}

static void it_has_no_memory_of_crossheaps(fixture *r)
{
    const engine e = open_engine(r);
    xh_allocation *buffer = wrap(r, e.buffer);
    xh_allocation *texture = wrap(r, e.texture);
    xh_allocation *alias = NULL;
    xh_share_record record;
    void *data = NULL;
    const xh_allocation_info info = xh_get_info(buffer);
    assert_true(info.kind == XH_KIND_BUFFER && info.wrapped && !info.mappable && !xh_get_info(e.buffer).wrapped);
    assert_int_equal(info.size, BUFFER_SIZE);
    assert_int_equal(info.block_size, 0);
    assert_string_equal(info.name, "theirs");
    assert_int_equal(xh_get_texture_desc(texture).mips, picture.mips);
    assert_int_equal(xh_get_texture_desc(texture).format, picture.format);
    assert_ok(xh_set_name(buffer, "a name that is longer than the room that the first one was given"));
    assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_count, 0);
    assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).block_count, 0);
    assert_fails(xh_map(buffer, &data), XH_ERROR_NOT_MAPPABLE, "");
    assert_fails(xh_alias_buffer(buffer, 0, &(xh_buffer_desc){.size = 1}, &alias), XH_ERROR_CONFLICT, "");
    assert_int_not_equal(xh_export(texture, &record), XH_OK);
    assert_fails(xh_evict(buffer), XH_ERROR_CONFLICT, "wrapped");
    assert_fails(xh_make_resident(buffer), XH_ERROR_CONFLICT, "wrapped");
    assert_fails(xh_set_priority(buffer, XH_PRIORITY_HIGH), XH_ERROR_CONFLICT, "wrapped");
    xh_free(buffer);

    xh_ticket ticket;
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    assert_ok(xh_signal_queue(d.queue, &ticket));
    assert_ok(xh_free_after(ticket, texture));
    upload_fixture_close(&d);
    fixture_fill(r, e.texture, 1);
    fixture_check(r, e.texture, 1);
    close_engine(&e);
}

static void a_wrapper_that_is_left_counts_as_a_leak(fixture *r)
{
    const engine e = open_engine(r);
    for (int is_tracked = 0; is_tracked < 2; is_tracked++) {
        fixture_restart(r, &(xh_allocator_settings){.debug = {.track_frees = is_tracked, .fill = is_tracked}});
        xh_allocation *freed = wrap(r, e.buffer);
        (void)wrap(r, e.texture);
        xh_free(freed);
        if (is_tracked)
            assert_fails(xh_set_name(freed, "late"), XH_ERROR_FREED, "theirs");
        assert_int_equal(xh_destroy_allocator(r->allocator), 1);
        r->allocator = NULL;
        assert_contains(r->log, "leaked wrapper of a texture: \"theirs\"");
    }
    fixture_restart(r, NULL);
    close_engine(&e);
}

#if XH_VULKAN
static void one_without_transfer_usage_is_refused(fixture *r)
{
    const engine e = open_engine(r);
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model buffer = model_of(wrap_with(r, e.buffer, VK_BUFFER_USAGE_TRANSFER_SRC_BIT), 1);
    model texture = model_of(wrap_with(r, e.texture, 0), 2);
    assert_fails(model_upload(d.uploader, &buffer, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_UNSUPPORTED,
                 "\"theirs\" lacks VK_BUFFER_USAGE_TRANSFER_DST_BIT");
    assert_fails(xh_read_back_texture(d.uploader, texture.allocation, NULL, texture.bytes, texture.size),
                 XH_ERROR_UNSUPPORTED, "VK_IMAGE_USAGE_TRANSFER_SRC_BIT");
    assert_null(xh_vk_memory(buffer.allocation));
    assert_true(xh_vk_buffer(buffer.allocation) == xh_vk_buffer(e.buffer));
    xh_allocation *none = NULL;
    assert_fails(xh_vk_wrap_buffer(r->allocator, xh_vk_buffer(e.buffer), NULL, NULL, &none), XH_ERROR_INVALID_ARGUMENT,
                 "info");
    assert_fails(xh_vk_wrap_image(r->allocator, VK_NULL_HANDLE, &(VkImageCreateInfo){0}, NULL, &none),
                 XH_ERROR_INVALID_ARGUMENT, "image");
    model_free(&buffer);
    model_free(&texture);
    upload_fixture_close(&d);
    close_engine(&e);
}
#define VULKAN_TESTS , VULKAN_TEST(one_without_transfer_usage_is_refused)
#else
#define VULKAN_TESTS
#endif

static void one_in_an_upload_heap_is_only_read(fixture *r)
{
    const engine e = open_engine(r);
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_allocation *own = NULL;
    assert_ok(xh_create_buffer(e.allocator, &(xh_buffer_desc){.size = BUFFER_SIZE},
                               &(xh_allocation_desc){.access = XH_ACCESS_WRITE}, &own));
    model m = model_of(wrap(r, own), 1);
    assert_ok(xh_write(own, 0, m.bytes, m.size));
    assert_fails(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_UNSUPPORTED, "UPLOAD heap");
    model_check(d.uploader, &m);
    assert_int_equal(xh_gpu_address(m.allocation), xh_gpu_address(own));
    model_free(&m);
    xh_free(own);
    upload_fixture_close(&d);
    close_engine(&e);
}

static void transfers_that_a_free_cannot_submit_are_cancelled(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.manual = true});
    const engine e = open_engine(r);
    model buffer = model_of(wrap(r, e.buffer), 1), texture = model_of(wrap(r, e.texture), 2);
    model bystander = model_of(fixture_buffer(r, BUFFER_SIZE, 0, NULL), 3);
    for (int round = 0; round < 2; round++) {
        assert_ok(model_upload(d.uploader, &buffer, XH_STATE_AUTO, XH_STATE_AUTO));
        assert_ok(model_upload(d.uploader, &bystander, XH_STATE_AUTO, XH_STATE_AUTO));
        assert_ok(model_upload(d.uploader, &texture, XH_STATE_UNDEFINED, XH_STATE_READ));
    }
    assert_ok(xh_copy_buffer(d.uploader, bystander.allocation, NULL, buffer.allocation, NULL, BUFFER_SIZE));
    model_free(&buffer);
    model_free(&texture);
    assert_int_equal(r->logged[XH_LOG_ERROR], 2);
    close_engine(&e);
    model_check(d.uploader, &bystander);
    model_free(&bystander);
    upload_fixture_close(&d);
}

FIXTURE_MAIN(FIXTURE_TEST(transfers_that_a_free_cannot_submit_are_cancelled),
             FIXTURE_TEST(uploads_and_readbacks_reach_the_engines_resources), FIXTURE_TEST(copies_go_to_and_from_them),
             FIXTURE_TEST(freeing_the_wrapper_finishes_its_transfers), FIXTURE_TEST(its_state_is_never_guessed),
             FIXTURE_TEST(it_has_no_memory_of_crossheaps), FIXTURE_TEST(a_wrapper_that_is_left_counts_as_a_leak),
             D3D12_TEST(one_in_an_upload_heap_is_only_read) VULKAN_TESTS)
