/* The allocator's bookkeeping: device facts, memory choice, blocks, counts, names, leaks and callbacks. */
#include "support/checks.h"

static void the_device_is_described(fixture *r)
{
    const xh_device_info *device = xh_get_device_info(r->allocator);
    assert_int_equal(device->api, r->api);
    assert_in_range(device->heap_count, 1, XH_MAX_HEAPS);
    assert_in_range(device->memory_type_count, 1, XH_MAX_MEMORY_TYPES);
    assert_true(device->max_allocation_size >= GIB);
    xh_memory_properties seen = 0;
    for (uint32_t i = 0; i < device->memory_type_count; i++) {
        assert_true(device->memory_types[i].heap < device->heap_count);
        assert_int_equal(device->memory_types[i].name != NULL, r->api == XH_API_D3D12);
        seen |= device->memory_types[i].properties;
    }
    assert_true((seen & XH_MEMORY_DEVICE_LOCAL) && (seen & XH_MEMORY_HOST_VISIBLE));
    if (r->vulkan) {
        assert_string_equal(device->name, r->vulkan->properties.deviceName);
        assert_int_equal(device->has_budget, (r->vulkan->features & VULKAN_BUDGET) != 0);
        assert_int_equal(device->has_priority, (r->vulkan->features & VULKAN_PRIORITY) != 0);
        assert_int_equal(device->has_repriority, (r->vulkan->features & VULKAN_PAGEABLE_MEMORY) != 0);
    }
}

static void assert_as_chosen(const xh_allocation *allocation, const xh_memory_choice *choice)
{
    const xh_allocation_info info = xh_get_info(allocation);
    assert_int_equal(info.memory_type, choice->memory_type);
    assert_int_equal(info.heap, choice->heap);
    assert_int_equal(info.properties, choice->properties);
    assert_int_equal(info.placement, choice->placement);
    assert_int_equal(info.mappable, choice->mappable);
    assert_true(strlen(choice->reason) > 10 && !strchr(choice->reason, '\n'));
}

static void the_choice_that_is_announced_is_the_one_that_is_made(fixture *r)
{
    static const xh_access accesses[] = {XH_ACCESS_NONE, XH_ACCESS_WRITE, XH_ACCESS_READ, XH_ACCESS_WRITE_OR_STAGE};
    xh_memory_choice choice;
    for (uint32_t i = 0; i < COUNT_OF(accesses) * 3 * 2; i++) {
        const xh_allocation_desc desc = {.access = accesses[i % 4], .location = (xh_location)(i / 4 % 3)};
        const xh_buffer_desc buffer = {.size = i < 12 ? 4 * KIB : 100 * MIB};
        const xh_counts before = all_counts(r);
        assert_ok(xh_choose_buffer_memory(r->allocator, &buffer, &desc, &choice));
        assert_int_equal(all_counts(r).block_count, before.block_count);
        xh_allocation *allocation = fixture_buffer(r, buffer.size, 0, &desc);
        assert_as_chosen(allocation, &choice);
        if (desc.access != XH_ACCESS_WRITE_OR_STAGE)
            assert_int_equal(choice.mappable, desc.access != XH_ACCESS_NONE);
        xh_free(allocation);
    }

    const xh_texture_desc texture = {.width = 64, .height = 64, .format = XH_FORMAT_RGBA8_UNORM};
    assert_ok(xh_choose_texture_memory(r->allocator, &texture, NULL, &choice));
    assert_true(choice.properties & XH_MEMORY_DEVICE_LOCAL);
    xh_allocation *allocation = fixture_texture(r, &texture, NULL);
    assert_as_chosen(allocation, &choice);
    xh_free(allocation);

    assert_ok(xh_choose_memory(r->allocator, &(xh_requirements){.size = KIB, .contents = XH_CONTENTS_BUFFERS}, NULL,
                               &choice));
    allocation = new_memory(r, KIB, NULL);
    assert_as_chosen(allocation, &choice);
    xh_free(allocation);
}

/* A driver may keep types from ordinary buffers, as RADV does with those for 32-bit addresses. */
static uint32_t types_for_buffers(fixture *r)
{
    const vulkan_device *d = r->vulkan;
    if (!d)
        return UINT32_MAX;
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = KIB, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    VkMemoryRequirements requirements;
    assert_int_equal(d->vk.vkCreateBuffer(d->device, &info, NULL, &buffer), VK_SUCCESS);
    d->vk.vkGetBufferMemoryRequirements(d->device, buffer, &requirements);
    d->vk.vkDestroyBuffer(d->device, buffer, NULL);
    return requirements.memoryTypeBits;
}

static void a_type_mask_and_required_properties_are_obeyed(fixture *r)
{
    const xh_device_info *device = xh_get_device_info(r->allocator);
    for (uint32_t type = 0; type < device->memory_type_count; type++) {
        const xh_memory_properties properties = device->memory_types[type].properties;
        const xh_memory_properties plain = XH_MEMORY_HOST_VISIBLE | XH_MEMORY_HOST_COHERENT;
        if ((properties & plain) != plain || properties >= XH_MEMORY_LAZY)
            continue;
        if (!(types_for_buffers(r) >> type & 1))
            continue;
        xh_allocation *masked = fixture_buffer(r, KIB, 0, &(xh_allocation_desc){.memory_types = 1U << type});
        assert_int_equal(xh_get_info(masked).memory_type, type);
        xh_allocation *demanding = fixture_buffer(r, KIB, 0, &(xh_allocation_desc){.required = properties});
        assert_int_equal(xh_get_info(demanding).properties & properties, properties);
        xh_free(demanding);
        xh_free(masked);
    }
    xh_allocation *none;
    assert_fails(try_buffer(r, KIB, &(xh_allocation_desc){.memory_types = 1U << 31}, &none),
                 XH_ERROR_NO_SUITABLE_MEMORY, "memory_types");
    assert_fails(try_buffer(r, KIB, &(xh_allocation_desc){.required = XH_MEMORY_LAZY | XH_MEMORY_HOST_VISIBLE}, &none),
                 XH_ERROR_NO_SUITABLE_MEMORY, "required");
}

static void blocks_start_small_grow_and_are_trimmed(fixture *r)
{
    assert_int_equal(all_counts(r).block_bytes, 0);
    xh_allocation *buffers[200] = {fixture_buffer(r, 256, 0, NULL)};
    assert_in_range(all_counts(r).block_bytes, 256, 8 * MIB);
    for (size_t i = 1; i < COUNT_OF(buffers); i++)
        buffers[i] = fixture_buffer(r, MIB, 0, NULL);
    assert_in_range(all_counts(r).block_count, 2, 40);
    assert_disjoint(r, buffers, COUNT_OF(buffers));

    free_all(buffers + 1, COUNT_OF(buffers) - 1);
    fixture_fill(r, buffers[0], 1);
    const uint64_t kept = all_counts(r).block_bytes, returned = xh_trim(r->allocator);
    assert_int_equal(all_counts(r).block_bytes, kept - returned);
    assert_int_equal(all_counts(r).block_count, 1);
    fixture_check(r, buffers[0], 1);
    xh_free(buffers[0]);
    xh_trim(r->allocator);
    assert_int_equal(all_counts(r).block_bytes, 0);
}

static void empty_blocks_are_kept_within_their_bound(fixture *r)
{
    fixture_restart(r, &(xh_allocator_settings){.block_size = 4 * MIB, .max_empty_bytes = 8 * MIB});
    xh_allocation *buffers[32];
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = fixture_buffer(r, MIB, 0, NULL);
    assert_int_equal(xh_get_info(buffers[31]).block_size, 4 * MIB);
    free_all(buffers, COUNT_OF(buffers));
    assert_in_range(all_counts(r).block_bytes, 4 * MIB, 8 * MIB);
}

static void a_large_resource_is_dedicated_and_returned_at_once(fixture *r)
{
    xh_allocation *large = fixture_buffer(r, 200 * MIB, 0, NULL);
    const xh_allocation_info info = xh_get_info(large);
    assert_int_equal(info.placement, XH_PLACEMENT_DEDICATED);
    assert_int_equal(info.offset, 0);
    assert_in_range(info.block_size, 200 * MIB, 201 * MIB);
    uint8_t actual[8];
    fixture_write_buffer(r, large, 200 * MIB - 8, "the end", 8);
    fixture_read_buffer(r, large, 200 * MIB - 8, actual, 8);
    assert_same_bytes(actual, "the end", 8);
    xh_free(large);
    assert_int_equal(all_counts(r).block_count, 0);
}

static void counts_add_up_in_each_heap(fixture *r)
{
    xh_allocation *live[60];
    uint64_t bytes[XH_MAX_HEAPS] = {0}, number[XH_MAX_HEAPS] = {0}, block_bytes = 0;
    rng random = {7};
    for (size_t i = 0; i < COUNT_OF(live); i++) {
        const xh_allocation_desc desc = {.access = (xh_access)rng_below(&random, 3),
                                         .placement = (xh_placement)rng_below(&random, 4)};
        live[i] = fixture_buffer(r, rng_size(&random, 1, MIB), 0, &desc);
        bytes[xh_get_info(live[i]).heap] += xh_get_info(live[i]).size;
        number[xh_get_info(live[i]).heap]++;
    }
    for (uint32_t heap = 0; heap < XH_MAX_HEAPS; heap++) {
        const xh_counts counts = xh_get_counts(r->allocator, heap);
        assert_int_equal(counts.allocation_bytes, bytes[heap]);
        assert_int_equal(counts.allocation_count, number[heap]);
        assert_true(counts.block_bytes >= counts.allocation_bytes);
        block_bytes += counts.block_bytes;
    }
    assert_int_equal(all_counts(r).block_bytes, block_bytes);
    assert_int_equal(all_counts(r).allocation_count, COUNT_OF(live));
    free_all(live, COUNT_OF(live));
    assert_int_equal(all_counts(r).allocation_count, 0);
    assert_int_equal(all_counts(r).allocation_bytes, 0);
}

static void names_are_copied_and_user_data_is_kept(fixture *r)
{
    char name[2000] = "t\xC3\xA9rrain \"%s\" <1>";
    xh_allocation *buffer = fixture_buffer(r, KIB, 0, &(xh_allocation_desc){.name = name, .user_data = r});
    memset(name, 'x', sizeof name - 1);
    assert_string_equal(xh_get_info(buffer).name, "t\xC3\xA9rrain \"%s\" <1>");
    assert_ptr_equal(xh_get_info(buffer).user_data, r);

    assert_ok(xh_set_name(buffer, name));
    assert_ok(xh_set_name(buffer, xh_get_info(buffer).name));
    assert_string_equal(xh_get_info(buffer).name, name);
    assert_ok(xh_set_name(buffer, NULL));
    assert_string_equal(xh_get_info(buffer).name, "");
    assert_ok(xh_set_name(buffer, "last"));
    xh_set_user_data(buffer, name);
    assert_ptr_equal(xh_get_info(buffer).user_data, name);
    xh_free(buffer);

    buffer = fixture_buffer(r, KIB, 0, NULL);
    assert_string_equal(xh_get_info(buffer).name, "");
    assert_null(xh_get_info(buffer).user_data);
    xh_free(buffer);
}

static void leaks_are_named_and_freed(fixture *r)
{
    xh_pool *pool = new_pool(r, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS});
    fixture_buffer(r, KIB, 0, &(xh_allocation_desc){.name = "mesh %n", .access = XH_ACCESS_WRITE, .mapped = true});
    fixture_buffer(r, KIB, 0, &(xh_allocation_desc){.name = "own", .placement = XH_PLACEMENT_DEDICATED});
    fixture_buffer(r, KIB, 0, &(xh_allocation_desc){.name = "sliver", .placement = XH_PLACEMENT_SLICE});
    fixture_buffer(r, KIB, 0, &(xh_allocation_desc){.name = "pooled", .pool = pool});
    fixture_texture(r, &(xh_texture_desc){.width = 4, .height = 4, .format = XH_FORMAT_R8_UNORM},
                    &(xh_allocation_desc){.name = "skybox"});
    new_memory(r, KIB, NULL);
    xh_free(fixture_buffer(r, KIB, 0, &(xh_allocation_desc){.name = "innocent"}));

    assert_int_equal(xh_destroy_allocator(r->allocator), 6);
    r->allocator = NULL;
    static const char *const names[] = {"mesh %n", "own", "sliver", "pooled", "skybox"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_contains(r->log, names[i]);
    assert_null(strstr(r->log, "innocent"));
    assert_true(r->logged[XH_LOG_WARNING] >= 6);
}

static void bookkeeping_comes_from_the_host_callbacks_and_is_reused(fixture *r)
{
    assert_true(r->host.live > 0);
    xh_allocation *buffers[100];
    int64_t calls_when_warm = 0;
    for (int round = 0; round < 5; round++) {
        for (size_t i = 0; i < COUNT_OF(buffers); i++)
            buffers[i] = fixture_buffer(r, 256 * (i + 1), 0, NULL);
        const int64_t calls_before_freeing = r->host.calls;
        free_all(buffers, COUNT_OF(buffers));
        assert_int_equal(r->host.calls, calls_before_freeing);
        if (round == 1)
            calls_when_warm = r->host.calls;
    }
    assert_int_equal(r->host.calls, calls_when_warm);

    counting_host_refuse(&r->host, 0, INT32_MAX);
    char name[4000] = {0};
    memset(name, 'n', sizeof name - 1);
    assert_fails(try_buffer(r, KIB, &(xh_allocation_desc){.name = name}, buffers), XH_ERROR_OUT_OF_HOST_MEMORY, "");
    assert_int_equal(all_counts(r).allocation_count, 0);
}

static void count_block(void *context, const xh_block_event *event)
{
    xh_counts *held = context;
    held->block_count += event->created ? 1 : UINT64_MAX;
    held->block_bytes += event->created ? event->size : 0 - event->size;
}

static void block_events_match_the_counts(fixture *r)
{
    xh_counts held = {0};
    fixture_restart(r, &(xh_allocator_settings){.context = &held, .on_block = count_block});
    xh_allocation *buffers[12];
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i] = fixture_buffer(r, MIB + i, 0, &(xh_allocation_desc){.placement = (xh_placement)(i % 4)});
        assert_int_equal(held.block_count, all_counts(r).block_count);
        assert_int_equal(held.block_bytes, all_counts(r).block_bytes);
    }
    free_all(buffers, COUNT_OF(buffers));
    fixture_restart(r, NULL);
    assert_int_equal(held.block_count, 0);
    assert_int_equal(held.block_bytes, 0);
}

static void two_allocators_on_one_device_are_independent(fixture *r)
{
    xh_allocator *other;
    assert_ok(fixture_create_allocator(r, NULL, &other));
    xh_allocation *ours = fixture_buffer(r, KIB, 0, NULL), *theirs;
    assert_ok(xh_create_buffer(other, &(xh_buffer_desc){.size = KIB}, NULL, &theirs));
    fixture_fill(r, theirs, 9);
    fixture_copy_buffer(r, ours, 0, theirs, 0, KIB);
    assert_int_equal(all_counts(r).allocation_count, 1);
    xh_free(theirs);
    assert_int_equal(xh_destroy_allocator(other), 0);
    fixture_check(r, ours, 9);
    xh_free(ours);
}

FIXTURE_MAIN_EVERY_VERSION(
    FIXTURE_TEST(the_device_is_described), FIXTURE_TEST(the_choice_that_is_announced_is_the_one_that_is_made),
    FIXTURE_TEST(a_type_mask_and_required_properties_are_obeyed), FIXTURE_TEST(blocks_start_small_grow_and_are_trimmed),
    FIXTURE_TEST(empty_blocks_are_kept_within_their_bound),
    FIXTURE_TEST(a_large_resource_is_dedicated_and_returned_at_once), FIXTURE_TEST(counts_add_up_in_each_heap),
    FIXTURE_TEST(names_are_copied_and_user_data_is_kept), FIXTURE_TEST(leaks_are_named_and_freed),
    FIXTURE_TEST(bookkeeping_comes_from_the_host_callbacks_and_is_reused), FIXTURE_TEST(block_events_match_the_counts),
    FIXTURE_TEST(two_allocators_on_one_device_are_independent))
