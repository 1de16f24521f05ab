/* The portable calls, between a real device of either API and a Vulkan one. */
#include "support/side.h"

static const xh_allocation_desc shared = {.shared = true};
static const xh_texture_desc picture = {
    .width = 37, .height = 21, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET};

static void a_view_has_the_description_and_the_name(fixture *r)
{
    fixture *other = open_vulkan();
    const xh_texture_desc textures[] = {
        picture,
        {.width = 16, .height = 16, .layers = 7, .mips = XH_ALL_MIPS, .format = XH_FORMAT_R16_FLOAT},
        {.width = 8, .height = 8, .format = XH_FORMAT_RG8_UNORM, .dimension = XH_DIMENSION_CUBE},
        {.width = 100, .format = XH_FORMAT_R32_FLOAT, .usage = XH_TEXTURE_STORAGE, .dimension = XH_DIMENSION_1D},
        {.width = 9, .height = 9, .samples = 4, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET},
    };
    for (size_t i = 0; i < COUNT_OF(textures); i++) {
        xh_allocation *texture = fixture_texture(r, &textures[i], &(xh_allocation_desc){.shared = true, .name = "sky"});
        xh_allocation *view = NULL;
        assert_ok(xh_share(texture, other->allocator, &view));
        const xh_texture_desc own = xh_get_texture_desc(texture), seen = xh_get_texture_desc(view);
        assert_memory_equal(&own, &seen, sizeof own);
        assert_int_equal(own.usage, textures[i].usage != 0 ? textures[i].usage : XH_TEXTURE_SAMPLED);
        const xh_allocation_info info = xh_get_info(view);
        assert_string_equal(info.name, "sky");
        assert_true(info.shared && info.placement == XH_PLACEMENT_DEDICATED && info.offset == 0);
        xh_free(texture), xh_free(view);
    }
    fixture_close(other);
}

static void the_contents_outlive_their_creator(fixture *r)
{
    fixture *other = open_vulkan();
    side from, to;
    open_sides(r, other, &from, &to);
    xh_allocation *texture = fixture_texture(r, &picture, &shared);
    fixture_fill(r, texture, 7);
    release_from(&from, texture, XH_STATE_COMMON, 1);
    xh_share_record record;
    assert_ok(xh_export(texture, &record));
    close_side(&from);
    xh_free(texture);
    fixture_restart(r, NULL);

    xh_allocation *view = NULL;
    assert_ok(xh_import(other->allocator, &record, NULL, &view));
    assert_true(is_open(record.handle));
    xh_close_record(&record);
    acquire_into(&to, view, XH_STATE_COPY_SOURCE, 1);
    fixture_check(other, view, 7);
    assert_fails(xh_export(view, &record), XH_ERROR_NOT_SHARED, "imported");
    close_side(&to);
    xh_free(view);
    fixture_close(other);
}

static void buffers_cross_where_the_platform_lets_them(fixture *r)
{
    fixture *other = open_vulkan();
    const xh_buffer_desc desc = {.size = 100004, .usage = XH_BUFFER_STORAGE | XH_BUFFER_UNIFORM};
    xh_allocation *buffer = NULL, *view = NULL;
    if (shares_through_vulkan(r)) {
        assert_fails(xh_can_share_buffer(r->allocator, other->allocator, &desc, NULL), XH_ERROR_UNSUPPORTED, "vkd3d");
        assert_fails(xh_create_buffer(r->allocator, &desc, &shared, &buffer), XH_ERROR_UNSUPPORTED, "only textures");
        buffer = fixture_buffer(other, desc.size, desc.usage, &shared);
        assert_fails(xh_share(buffer, r->allocator, &view), XH_ERROR_UNSUPPORTED, "only textures");
    } else {
        assert_ok(xh_can_share_buffer(r->allocator, other->allocator, &desc, NULL));
        buffer = fixture_buffer(r, desc.size, desc.usage, &shared);
        assert_ok(xh_share(buffer, other->allocator, &view));
        assert_int_equal(xh_get_buffer_desc(view).size, desc.size);
        side first, second;
        open_sides(r, other, &first, &second);
        send_contents(&first, buffer, &second, view);
        send_contents(&second, view, &first, buffer);
        close_side(&first), close_side(&second);
    }
    xh_free(buffer), xh_free(view);
    fixture_close(other);
}

static void the_query_agrees_with_the_calls(fixture *r)
{
    fixture *other = open_vulkan();
    xh_share_support support, mirrored;
    assert_ok(xh_can_share_texture(r->allocator, other->allocator, &picture, &support));
    assert_ok(xh_can_share_texture(other->allocator, r->allocator, &picture, &mirrored));
    assert_true(support.first_can_create && mirrored.second_can_create);
    assert_int_equal(support.second_can_create, mirrored.first_can_create);
    assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).block_count, 0);

    xh_allocation *texture = fixture_texture(other, &picture, &shared), *view = NULL;
    assert_int_equal(xh_share(texture, r->allocator, &view), support.second_can_create ? XH_OK : XH_ERROR_UNSUPPORTED);
    xh_free(texture), xh_free(view);
    side first, second;
    open_sides(other, r, &first, &second);
    assert_int_equal(xh_is_gpu_fence(first.fence), support.gpu_fence);
    assert_int_equal(xh_is_gpu_fence(second.fence), support.gpu_fence);
    close_side(&first), close_side(&second);

    xh_texture_desc transient = picture;
    transient.usage |= XH_TEXTURE_TRANSIENT;
    assert_fails(xh_can_share_texture(r->allocator, other->allocator, &transient, &support), XH_ERROR_CONFLICT,
                 "usage");
    assert_false(support.first_can_create);
    fixture_close(other);
}

static void a_missing_extension_is_named(fixture *r)
{
    fixture *bare = fixture_open((fixture_options){.api = XH_API_VULKAN, .without = UINT32_MAX});
    xh_allocation *first = NULL, *second = NULL;
    assert_fails(xh_can_share_texture(r->allocator, bare->allocator, &picture, NULL), XH_ERROR_UNSUPPORTED,
                 "VK_KHR_external_memory");
    assert_fails(xh_create_texture_pair(r->allocator, bare->allocator, &picture, NULL, &first, &second),
                 XH_ERROR_UNSUPPORTED, "VK_KHR_external_memory");
    assert_true(first == NULL && second == NULL);
    side own, theirs;
    open_sides(r, bare, &own, &theirs);
    assert_false(xh_is_gpu_fence(own.fence));
    close_side(&own), close_side(&theirs);
    fixture_close(bare);
}

static void the_matching_vulkan_device_is_found(fixture *r)
{
    fixture *other = open_vulkan();
    const vulkan_device *device = other->vulkan;
    const PFN_vkGetInstanceProcAddr load = vulkan_allocator_desc(device).get_instance_proc_addr;
    xh_device_id id = xh_get_device_id(r->allocator);
    VkPhysicalDevice found = VK_NULL_HANDLE;
    assert_ok(xh_vk_find_device(device->instance, load, &id, &found));
    assert_ptr_equal(found, device->physical_device);
    id.device_uuid[3] ^= 0x55, id.luid[3] ^= 0x55;
    assert_fails(xh_vk_find_device(device->instance, load, &id, &found), XH_ERROR_DEVICE_MISMATCH, "id");
    fixture_close(other);
}

static void wrong_requests_are_refused(fixture *r)
{
    xh_allocation *texture = fixture_texture(r, &picture, &(xh_allocation_desc){.name = "mine"}), *other = NULL;
    xh_share_record record;
    assert_fails(xh_export(texture, &record), XH_ERROR_NOT_SHARED, "mine");
    assert_int_equal(record.handle_type, XH_HANDLE_NONE);
    assert_fails(xh_share(texture, r->allocator, &other), XH_ERROR_NOT_SHARED, "desc.shared");
    assert_fails(xh_import(r->allocator, &record, NULL, &other), XH_ERROR_INVALID_HANDLE, "empty");
    assert_fails(xh_import(r->allocator, NULL, NULL, &other), XH_ERROR_INVALID_ARGUMENT, "record");
    assert_fails(xh_share(texture, NULL, &other), XH_ERROR_INVALID_ARGUMENT, "allocator");
    xh_free(texture);
    const xh_allocation_desc placed = {.shared = true, .placement = XH_PLACEMENT_SUBALLOCATED};
    assert_fails(xh_create_texture(r->allocator, &picture, &placed, &other), XH_ERROR_CONFLICT, "shared");
    assert_fails(
        xh_create_texture(r->allocator, &picture, &(xh_allocation_desc){.shared = true, .can_alias = true}, &other),
        XH_ERROR_CONFLICT, "can_alias");
}

typedef struct lie {
    size_t offset;
    uint32_t value;
    xh_result result;
    const char *field;
    bool needs_opaque;
} lie;

#define AT(member) offsetof(xh_share_record, member)

static void an_import_checks_the_record(fixture *r)
{
    static const lie lies[] = {
        {AT(handle_type), 99, XH_ERROR_INVALID_RECORD, "handle_type", false},
        {AT(handle_type), XH_HANDLE_CPU_FENCE, XH_ERROR_INVALID_HANDLE, "xh_import_fence", false},
        {AT(handle), 4000, XH_ERROR_INVALID_HANDLE, "handle", false},
        {AT(kind), 7, XH_ERROR_INVALID_RECORD, "kind", false},
        {AT(offset), 4096, XH_ERROR_INVALID_RECORD, "offset", false},
        {AT(texture.width), 0, XH_ERROR_INVALID_RECORD, "width", false},
        {AT(texture.width), 1 << 30, XH_ERROR_INVALID_RECORD, "width", false},
        {AT(texture.mips), 30, XH_ERROR_INVALID_RECORD, "mips", false},
        {AT(texture.samples), 3, XH_ERROR_INVALID_RECORD, "samples", false},
        {AT(texture.format), 900, XH_ERROR_INVALID_RECORD, "format", false},
        {AT(texture.format), XH_FORMAT_RGBA32_FLOAT, XH_ERROR_INVALID_RECORD, "format", true},
        {AT(texture.usage), XH_TEXTURE_STORAGE, XH_ERROR_INVALID_RECORD, "usage", true},
        {AT(texture.height), 4000, XH_ERROR_OUT_OF_RANGE, "reach past", true},
        {AT(memory_size), 256, XH_ERROR_OUT_OF_RANGE, "reach past", true},
        {AT(memory_size), 0, XH_ERROR_INVALID_RECORD, "memory_size", true},
        {AT(memory_type), 31, XH_ERROR_INVALID_RECORD, "memory_type", true},
        {AT(memory_type), 32, XH_ERROR_INVALID_RECORD, "memory_type", true},
        {AT(device.device_uuid), 0x12345678, XH_ERROR_DEVICE_MISMATCH, "device_uuid", true},
        {AT(device.driver_uuid), 0x12345678, XH_ERROR_DEVICE_MISMATCH, "driver_uuid", true},
        {AT(vulkan.flags), VK_IMAGE_CREATE_SPARSE_BINDING_BIT, XH_ERROR_INVALID_RECORD, "flags", true},
        {AT(vulkan.format), 5000, XH_ERROR_INVALID_RECORD, "format", true},
        {AT(vulkan.tiling), 9, XH_ERROR_INVALID_RECORD, "tiling", true},
        {AT(vulkan.queue_families), 0xC0000000, XH_ERROR_INVALID_RECORD, "queue_families", true},
        {AT(vulkan.view_format_count), 1000, XH_ERROR_INVALID_RECORD, "view_format_count", false},
    };
    xh_allocation *texture = fixture_texture(r, &picture, &shared), *view = NULL;
    xh_share_record honest;
    assert_ok(xh_export(texture, &honest));
    const uint32_t handles = count_open_handles();
    for (const lie *l = lies; l < lies + COUNT_OF(lies); l++) {
        if (l->needs_opaque && honest.handle_type == XH_HANDLE_D3D12_RESOURCE)
            continue;
        xh_share_record record = honest;
        memcpy((uint8_t *)&record + l->offset, &l->value, sizeof l->value);
        assert_fails(xh_import(r->allocator, &record, NULL, &view), l->result, l->field);
        assert_null(view);
        assert_int_equal(count_open_handles(), handles);
        assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).block_count, 1);
    }
    xh_close_record(&honest);
    xh_free(texture);
}

static void the_handle_of_something_else_is_refused(fixture *r)
{
    xh_allocation *texture = fixture_texture(r, &picture, &shared), *view = NULL;
    xh_share_record record;
    assert_ok(xh_export(texture, &record));
    close_handle(record.handle);
    record.handle = open_other_handle();
    const uint32_t handles = count_open_handles();
    assert_int_not_equal(xh_import(r->allocator, &record, NULL, &view), XH_OK);
    assert_true(is_open(record.handle));
    assert_int_equal(count_open_handles(), handles);
    xh_close_record(&record);
    xh_free(texture);
}

static xh_result make_all(fixture *r, fixture *other)
{
    xh_allocation *first = NULL, *second = NULL, *third = NULL;
    xh_fence *own = NULL, *theirs = NULL;
    xh_share_record record = {0};
    xh_result result = xh_create_texture_pair(r->allocator, other->allocator, &picture,
                                              &(xh_allocation_desc){.name = "pair"}, &first, &second);
    if (result == XH_OK)
        result = xh_export(first, &record);
    if (result == XH_OK)
        result = xh_import(r->allocator, &record, NULL, &third);
    if (result == XH_OK)
        result = xh_create_fence_pair(r->allocator, other->allocator, NULL, &own, &theirs);
    xh_close_record(&record);
    xh_destroy_fence(own), xh_destroy_fence(theirs);
    xh_free(first), xh_free(second), xh_free(third);
    return result;
}

static void no_failed_host_allocation_leaks_a_handle(fixture *r)
{
    fixture *other = open_vulkan();
    assert_ok(make_all(r, other));
    for (int failing = 0; failing < 2; failing++) {
        counting_host *host = failing == 0 ? &r->host : &other->host;
        int64_t skipped = 0;
        for (bool was_refused = true; was_refused; skipped++) {
            fixture_restart(r, NULL), fixture_restart(other, NULL);
            const uint32_t handles = count_open_handles();
            counting_host_refuse(host, skipped, 1);
            const xh_result result = make_all(r, other);
            was_refused = host->refusals != 0;
            assert_true(result == XH_OK || (was_refused && result == XH_ERROR_OUT_OF_HOST_MEMORY));
            counting_host_refuse(host, 0, 0);
            assert_ok(make_all(r, other));
            fixture_restart(r, NULL), fixture_restart(other, NULL);
            assert_int_equal(count_open_handles(), handles);
        }
        assert_true(skipped > 3);
    }
    fixture_close(other);
}

typedef struct crowd {
    xh_allocator *creator;
    xh_allocator *importer;
    int64_t failures;
    xh_share_record record;
    xh_allocation *texture;
} crowd;

static void share_many(void *context, uint32_t index)
{
    crowd *all = context;
    for (uint32_t i = 0; i < 10; i++) {
        xh_allocation *pair[2];
        counter_add(&all->failures,
                    xh_create_texture_pair(all->creator, all->importer, &picture, NULL, &pair[0], &pair[1]) != XH_OK);
        xh_free(pair[index % 2]), xh_free(pair[1 - index % 2]);
    }
}

static void many_threads_share_from_the_start(fixture *r)
{
    fixture *other = open_vulkan();
    crowd all = {r->allocator, other->allocator, 0};
    run_on_threads(4, share_many, &all);
    assert_int_equal(all.failures, 0);
    fixture_close(other);
}

static void import_many(void *context, uint32_t index)
{
    crowd *all = context;
    for (uint32_t i = 0; i < 200; i++) {
        xh_allocation *view = NULL;
        const xh_result result = index % 2 ? xh_share(all->texture, all->importer, &view)
                                           : xh_import(all->importer, &all->record, NULL, &view);
        counter_add(&all->failures, result != XH_OK);
        xh_free(view);
    }
}

/* As the receivers of a stream do. All duplicates of a descriptor have one file position, which lavapipe uses. */
static void many_threads_import_one_record(fixture *r)
{
    crowd all = {r->allocator, r->allocator};
    all.texture = fixture_texture(r, &picture, &(xh_allocation_desc){.shared = true});
    assert_ok(xh_export(all.texture, &all.record));
    run_on_threads(4, import_many, &all);
    xh_close_record(&all.record);
    xh_free(all.texture);
    assert_int_equal(all.failures, 0);
}

SHARING_MAIN(FIXTURE_TEST(a_view_has_the_description_and_the_name), FIXTURE_TEST(the_contents_outlive_their_creator),
             FIXTURE_TEST(buffers_cross_where_the_platform_lets_them), FIXTURE_TEST(the_query_agrees_with_the_calls),
             FIXTURE_TEST(a_missing_extension_is_named), FIXTURE_TEST(the_matching_vulkan_device_is_found),
             FIXTURE_TEST(wrong_requests_are_refused), FIXTURE_TEST(an_import_checks_the_record),
             FIXTURE_TEST(the_handle_of_something_else_is_refused),
             FIXTURE_TEST(no_failed_host_allocation_leaks_a_handle), FIXTURE_TEST(many_threads_share_from_the_start),
             VULKAN_TEST(many_threads_import_one_record))
