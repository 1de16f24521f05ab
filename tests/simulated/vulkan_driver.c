/* The simulated Vulkan driver itself. Every other test's silence counts only if it does notice broken rules. */
#include "sim/vulkan.h"
#include "support/test.h"

#define CALL(name, ...) SIM_VK_CALL(gpu, name)(gpu->device, __VA_ARGS__)

static VkResult try_allocate(sim_vk *gpu, uint32_t type, uint64_t size, const void *chain, VkDeviceMemory *memory)
{
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain, size, type};
    return CALL(AllocateMemory, &info, NULL, memory);
}

static VkDeviceMemory allocate(sim_vk *gpu, uint32_t type, uint64_t size, const void *chain)
{
    VkDeviceMemory memory = VK_NULL_HANDLE;
    assert_int_equal(try_allocate(gpu, type, size, chain, &memory), VK_SUCCESS);
    return memory;
}

static VkBuffer create_buffer(sim_vk *gpu, uint64_t size, VkBufferUsageFlags usage)
{
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                                     .usage =
                                         usage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer = VK_NULL_HANDLE;
    assert_int_equal(CALL(CreateBuffer, &info, NULL, &buffer), VK_SUCCESS);
    return buffer;
}

static void misplaced_resources_are_noticed(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
    VkDeviceMemory memory = allocate(gpu, 1, MIB, NULL);
    const VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    .imageType = VK_IMAGE_TYPE_2D,
                                    .format = VK_FORMAT_R8G8B8A8_UNORM,
                                    .extent = {24, 16, 1},
                                    .mipLevels = 1,
                                    .arrayLayers = 1,
                                    .samples = 1,
                                    .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    VkImage image = VK_NULL_HANDLE;
    assert_int_equal(CALL(CreateImage, &info, NULL, &image), VK_SUCCESS);
    assert_int_equal(CALL(BindImageMemory, image, memory, 0), VK_SUCCESS);
    static const struct {
        uint64_t offset;
        VkBufferUsageFlags usage;
        const char *rule;
    } mistakes[] = {{1536, 0, "granularity"},
                    {1024, 0, "overlaps"},
                    {2056, 0, "misaligned"},
                    {MIB - 16, 0, "passes the end"},
                    {4096, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, "address flag"}};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        VkBuffer buffer = create_buffer(gpu, 256, mistakes[i].usage);
        CALL(BindBufferMemory, buffer, memory, mistakes[i].offset);
        sim_expect_violation(&gpu->driver, mistakes[i].rule);
        CALL(DestroyBuffer, buffer, NULL);
    }
    CALL(DestroyImage, image, NULL);
    CALL(DestroyImage, image, NULL);
    sim_expect_violation(&gpu->driver, "no live image");
    CALL(FreeMemory, memory, NULL);
    sim_vk_destroy(gpu);
}

static void forbidden_allocations_are_noticed(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_AMD_WINDOWS);
    config.max_allocation_count = 1;
    sim_vk *gpu = sim_vk_create(&config);
    VkDeviceMemory memory = VK_NULL_HANDLE;
    try_allocate(gpu, 2, 257 * MIB, NULL, &memory);
    sim_expect_violation(&gpu->driver, "more than the heap");
    try_allocate(gpu, 0, 3 * GIB, NULL, &memory);
    sim_expect_violation(&gpu->driver, "maxMemoryAllocationSize");
    try_allocate(gpu, 4, MIB, NULL, &memory);
    sim_expect_violation(&gpu->driver, "device-coherent");
    VkDeviceMemory only = allocate(gpu, 0, 2 * GIB, NULL);
    try_allocate(gpu, 0, MIB, NULL, &memory);
    sim_expect_violation(&gpu->driver, "maxMemoryAllocationCount");
    CALL(FreeMemory, only, NULL);
    sim_vk_destroy(gpu);
}

static void incoherent_memory_has_two_copies(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_MALI);
    VkDeviceMemory memory = allocate(gpu, 1, 100, NULL);
    void *mapped = NULL;
    assert_int_equal(CALL(MapMemory, memory, 0, VK_WHOLE_SIZE, 0, &mapped), VK_SUCCESS);
    uint8_t *host = mapped, *device = sim_vk_memory_bytes(gpu, memory);
    CALL(MapMemory, memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    sim_expect_violation(&gpu->driver, "mapped twice");

    host[0] = 1, device[99] = 2;
    assert_true(device[0] == 0 && host[99] == 0);
    CALL(FlushMappedMemoryRanges, 1, &(VkMappedMemoryRange){.memory = memory, 0, 64});
    CALL(InvalidateMappedMemoryRanges, 1, &(VkMappedMemoryRange){.memory = memory, 64, 36});
    assert_true(device[0] == 1 && host[99] == 2);
    CALL(FlushMappedMemoryRanges, 1, &(VkMappedMemoryRange){.memory = memory, 0, 20});
    sim_expect_violation(&gpu->driver, "splits an atom");
    CALL(FlushMappedMemoryRanges, 1, &(VkMappedMemoryRange){.memory = memory, 64, 64});
    sim_expect_violation(&gpu->driver, "outside the mapping");
    CALL(FreeMemory, memory, NULL);
    sim_vk_destroy(gpu);
}

static void submit_copy(sim_vk *gpu, VkCommandPool pool, VkBuffer buffer, VkFence fence)
{
    VkCommandBuffer commands = VK_NULL_HANDLE;
    CALL(AllocateCommandBuffers, &(VkCommandBufferAllocateInfo){.commandPool = pool, .commandBufferCount = 1},
         &commands);
    SIM_VK_CALL(gpu, BeginCommandBuffer)(commands, &(VkCommandBufferBeginInfo){0});
    SIM_VK_CALL(gpu, CmdCopyBuffer)(commands, buffer, buffer, 1, &(VkBufferCopy){0, 128, 128});
    SIM_VK_CALL(gpu, EndCommandBuffer)(commands);
    const VkSubmitInfo info = {.commandBufferCount = 1, .pCommandBuffers = &commands};
    assert_int_equal(SIM_VK_CALL(gpu, QueueSubmit)(sim_vk_queue(gpu, 0, 0), 1, &info, fence), VK_SUCCESS);
}

static void work_waits_for_the_gpu(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
    VkDeviceMemory memory = allocate(gpu, 1, MIB, NULL);
    VkBuffer buffer = create_buffer(gpu, 256, 0);
    VkCommandPool pool = VK_NULL_HANDLE;
    VkFence fence = VK_NULL_HANDLE;
    CALL(BindBufferMemory, buffer, memory, 0);
    CALL(CreateCommandPool, &(VkCommandPoolCreateInfo){0}, NULL, &pool);
    CALL(CreateFence, &(VkFenceCreateInfo){0}, NULL, &fence);
    uint8_t *bytes = sim_vk_buffer_bytes(gpu, buffer);
    bytes[0] = 7;

    sim_vk_set_pace(gpu, SIM_VK_HELD);
    submit_copy(gpu, pool, buffer, fence);
    assert_int_equal(CALL(WaitForFences, 1, &fence, VK_TRUE, 1000), VK_TIMEOUT);
    sim_vk_set_pace(gpu, SIM_VK_WHEN_AWAITED);
    assert_int_equal(CALL(GetFenceStatus, fence), VK_NOT_READY);
    assert_int_equal(bytes[128], 0);
    assert_int_equal(CALL(WaitForFences, 1, &fence, VK_TRUE, UINT64_MAX), VK_SUCCESS);
    assert_int_equal(bytes[128], 7);

    submit_copy(gpu, pool, buffer, VK_NULL_HANDLE);
    CALL(DestroyBuffer, buffer, NULL);
    assert_int_equal(sim_vk_run(gpu, 5), 1);
    sim_expect_violation(&gpu->driver, "destroyed before the GPU used it");
    CALL(DestroyFence, fence, NULL);
    CALL(DestroyCommandPool, pool, NULL);
    CALL(FreeMemory, memory, NULL);
    sim_vk_destroy(gpu);
}

static void entry_points_follow_the_version(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    for (uint32_t minor = 1; minor <= 4; minor++) {
        config.api_version = VK_MAKE_API_VERSION(0, 1, minor, 0);
        sim_vk *gpu = sim_vk_create(&config);
        assert_int_equal(SIM_VK_CALL(gpu, WaitSemaphores) != NULL, minor >= 2);
        assert_int_equal(SIM_VK_CALL(gpu, WaitSemaphoresKHR) != NULL, minor == 1);
        assert_null(SIM_VK_CALL(gpu, GetMemoryFdKHR));
        sim_vk_override(gpu, "vkMapMemory", NULL);
        assert_null(SIM_VK_CALL(gpu, MapMemory));
        sim_vk_destroy(gpu);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(misplaced_resources_are_noticed),  cmocka_unit_test(forbidden_allocations_are_noticed),
        cmocka_unit_test(incoherent_memory_has_two_copies), cmocka_unit_test(work_waits_for_the_gpu),
        cmocka_unit_test(entry_points_follow_the_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
