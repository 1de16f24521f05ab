/* Creating an allocator from a table of functions, from named features, and on Vulkan 1.0. */
#include "sim/vulkan.h"

#include "support/test.h"

static const char *const names_of_1_0[] = {
    "vkGetPhysicalDeviceProperties",
    "vkGetPhysicalDeviceMemoryProperties",
    "vkAllocateMemory",
    "vkFreeMemory",
    "vkMapMemory",
    "vkFlushMappedMemoryRanges",
    "vkInvalidateMappedMemoryRanges",
    "vkCreateBuffer",
    "vkDestroyBuffer",
    "vkCreateImage",
    "vkDestroyImage",
    "vkGetBufferMemoryRequirements",
    "vkGetImageMemoryRequirements",
    "vkBindBufferMemory",
    "vkBindImageMemory",
    "vkUnmapMemory",
};
#define TABLE_SIZE COUNT_OF(names_of_1_0)

static xh_vk_allocator_desc desc_with_table(const sim_vk *gpu, xh_vk_function table[TABLE_SIZE])
{
    for (size_t i = 0; i < TABLE_SIZE; i++)
        table[i] = (xh_vk_function){names_of_1_0[i], sim_vk_builtin(names_of_1_0[i])};
    return (xh_vk_allocator_desc){.physical_device = gpu->physical_device,
                                  .device = gpu->device,
                                  .functions = table,
                                  .function_count = TABLE_SIZE};
}

/* Gives whether the driver was told which resource the dedicated memory is for. */
static bool use_and_close(sim_vk *gpu, xh_allocator *allocator)
{
    xh_allocation *buffer = NULL;
    xh_allocation *texture = NULL;
    assert_ok(xh_create_buffer(allocator, &(xh_buffer_desc){.size = 4},
                               &(xh_allocation_desc){.access = XH_ACCESS_WRITE}, &buffer));
    assert_ok(xh_write(buffer, 0, "abc", 4));
    assert_string_equal((const char *)sim_vk_buffer_bytes(gpu, xh_vk_buffer(buffer)), "abc");
    assert_ok(xh_create_texture(allocator, &(xh_texture_desc){.width = 8, .height = 8, .format = XH_FORMAT_RGBA8_UNORM},
                                &(xh_allocation_desc){.placement = XH_PLACEMENT_DEDICATED}, &texture));
    const sim_vk_memory_facts memory = sim_vk_inspect(gpu, xh_vk_memory(texture));
    assert_int_equal(memory.resources, 1);
    xh_free(buffer);
    xh_free(texture);
    sim_vk_close(gpu, allocator);
    return memory.dedicated;
}

static void a_table_of_vulkan_1_0_is_enough_and_is_copied(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
    xh_vk_function table[TABLE_SIZE];
    const xh_vk_allocator_desc desc = desc_with_table(gpu, table);
    xh_allocator *allocator = NULL;
    assert_ok(xh_vk_create_allocator(&desc, &allocator));
    memset(table, 0xFF, sizeof table);

    xh_queue *queue = NULL;
    const xh_vk_queue_desc queue_desc = {.queue = sim_vk_queue(gpu, 0, 0)};
    assert_fails(xh_vk_create_queue(allocator, &queue_desc, &queue), XH_ERROR_UNSUPPORTED, "desc.functions has no vk");
    assert_true(use_and_close(gpu, allocator));
}

static uint32_t hooked_allocations;

static VKAPI_ATTR VkResult VKAPI_CALL hooked_allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                                                      const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory)
{
    hooked_allocations++;
    return SIM_VK_BUILTIN(AllocateMemory)(device, info, callbacks, memory);
}

static void the_table_comes_before_the_loader(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
    sim_vk_override(gpu, "vkBindImageMemory2", NULL);
    const xh_vk_function table[] = {{"vkAllocateMemory", (PFN_vkVoidFunction)hooked_allocate},
                                    {"vkBindImageMemory2KHR", sim_vk_builtin("vkBindImageMemory2")},
                                    {"vkFreeMemory", NULL}};
    xh_vk_allocator_desc desc = sim_vk_allocator_desc(gpu);
    desc.functions = table;
    desc.function_count = COUNT_OF(table);
    xh_allocator *allocator = NULL;
    assert_ok(xh_vk_create_allocator(&desc, &allocator));
    use_and_close(gpu, allocator);
    assert_int_equal(hooked_allocations, 2);
}

static void vulkan_1_0_gets_no_structure_of_1_1(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_MALI);
    config.api_version = VK_API_VERSION_1_0;
    config.features = 0;
    sim_vk *gpu = sim_vk_create(&config);
    assert_false(use_and_close(gpu, sim_vk_allocator(gpu, NULL)));
}

static void features_and_extensions_can_be_named(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.features = SIM_VK_ADDRESS | SIM_VK_BUDGET | SIM_VK_PRIORITY | SIM_VK_PAGEABLE;
    config.budgets[0] = 123 * MIB;
    sim_vk *gpu = sim_vk_create(&config);
    static const char *const extensions[] = {"VK_KHR_swapchain", "VK_EXT_memory_budget"};
    xh_vk_allocator_desc desc = sim_vk_allocator_desc(gpu);
    desc.device_create_info = NULL;
    desc.extensions = (xh_extension_list){extensions, COUNT_OF(extensions)};
    desc.features = XH_VK_FEATURE_BUFFER_DEVICE_ADDRESS | XH_VK_FEATURE_MEMORY_PRIORITY;
    xh_allocator *allocator = NULL;
    assert_ok(xh_vk_create_allocator(&desc, &allocator));
    const xh_device_info *device = xh_get_device_info(allocator);
    assert_true(device->has_addresses && device->has_priority);
    assert_false(device->has_repriority);
    assert_int_equal(xh_get_budget(allocator, 0).budget, 123 * MIB);
    use_and_close(gpu, allocator);
}

static void bad_tables_and_lists_are_named(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
    xh_vk_function table[TABLE_SIZE];
    xh_allocator *allocator = NULL;
    xh_vk_allocator_desc desc = desc_with_table(gpu, table);
    table[2].function = NULL;
    assert_fails(xh_vk_create_allocator(&desc, &allocator), XH_ERROR_UNSUPPORTED, "vkAllocateMemory");
    table[2].name = "AllocateMemory";
    assert_fails(xh_vk_create_allocator(&desc, &allocator), XH_ERROR_INVALID_ARGUMENT, "desc.functions[2].name");
    desc.function_count = 4097;
    assert_fails(xh_vk_create_allocator(&desc, &allocator), XH_ERROR_TOO_LARGE, "desc.function_count");

    desc = sim_vk_allocator_desc(gpu);
    desc.extensions.count = 1;
    assert_fails(xh_vk_create_allocator(&desc, &allocator), XH_ERROR_INVALID_ARGUMENT, "desc.extensions");
    desc.features = 0x80000000;
    assert_fails(xh_vk_create_allocator(&desc, &allocator), XH_ERROR_INVALID_ARGUMENT, "desc.features");
    sim_vk_destroy(gpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_of_vulkan_1_0_is_enough_and_is_copied),
        cmocka_unit_test(the_table_comes_before_the_loader),
        cmocka_unit_test(vulkan_1_0_gets_no_structure_of_1_1),
        cmocka_unit_test(features_and_extensions_can_be_named),
        cmocka_unit_test(bad_tables_and_lists_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
