#include "fixture.h"

vma_notes noted;

void note_report(const char *line)
{
    noted.reports++;
    (void)snprintf(noted.last_report, sizeof noted.last_report, "%s", line);
}

sim_vk_config realistic_config(sim_vk_model model)
{
    sim_vk_config config = sim_vk_config_of(model);
    for (uint32_t i = 0; i < config.memory.memoryTypeCount; i++) {
        const VkMemoryPropertyFlags special =
            VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT | VK_MEMORY_PROPERTY_PROTECTED_BIT;
        if (config.memory.memoryTypes[i].propertyFlags & special)
            config.buffer_types &= ~(1U << i);
    }
    config.image_types = config.buffer_types;
    return config;
}

void prepare_vma(vma_fixture *f, const sim_vk_config *config)
{
    noted = (vma_notes){0};
    *f = (vma_fixture){.gpu = sim_vk_create(config)};
    f->functions.vkGetInstanceProcAddr = sim_vk_get_instance_proc_addr;
    f->functions.vkGetDeviceProcAddr = SIM_VK_CALL(f->gpu, GetDeviceProcAddr);
    f->info = (VmaAllocatorCreateInfo){.physicalDevice = f->gpu->physical_device,
                                       .device = f->gpu->device,
                                       .instance = f->gpu->instance,
                                       .pVulkanFunctions = &f->functions,
                                       .vulkanApiVersion = config->api_version};
    static const uint32_t flags[][2] = {
        {SIM_VK_ADDRESS, VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT},
        {SIM_VK_BUDGET, VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT},
        {SIM_VK_PRIORITY, VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT},
        {SIM_VK_DEVICE_COHERENT, VMA_ALLOCATOR_CREATE_AMD_DEVICE_COHERENT_MEMORY_BIT},
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        f->info.flags |= config->features & flags[i][0] ? flags[i][1] : 0;
}

void start_vma(vma_fixture *f)
{
    assert_vk(vmaCreateAllocator(&f->info, &f->vma));
}

void open_vma(vma_fixture *f, sim_vk_model model)
{
    const sim_vk_config config = realistic_config(model);
    prepare_vma(f, &config);
    start_vma(f);
}

void close_vma(vma_fixture *f)
{
    vmaDestroyAllocator(f->vma);
    sim_vk_destroy(f->gpu);
    assert_int_equal(noted.assertions, 0);
}

VkBufferCreateInfo buffer_info(VkDeviceSize size, VkBufferUsageFlags usage)
{
    return (VkBufferCreateInfo){VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
}

VkImageCreateInfo image_info(uint32_t side, VkImageUsageFlags usage)
{
    return (VkImageCreateInfo){VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R8G8B8A8_UNORM,
                               .extent = {side, side, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = usage};
}

vma_buffer create_buffer(const vma_fixture *f, VkDeviceSize size, const VmaAllocationCreateInfo *info)
{
    const VkBufferCreateInfo buffer = buffer_info(size, COPIES);
    vma_buffer made;
    assert_vk(vmaCreateBuffer(f->vma, &buffer, info, &made.buffer, &made.allocation, &made.info));
    return made;
}

void destroy_buffer(const vma_fixture *f, vma_buffer made)
{
    vmaDestroyBuffer(f->vma, made.buffer, made.allocation);
}

VkBuffer create_raw_buffer(const vma_fixture *f, VkDeviceSize size)
{
    const VkBufferCreateInfo info = buffer_info(size, COPIES);
    VkBuffer buffer = VK_NULL_HANDLE;
    assert_vk(SIM_VK_CALL(f->gpu, CreateBuffer)(f->gpu->device, &info, NULL, &buffer));
    return buffer;
}

void destroy_raw_buffer(const vma_fixture *f, VkBuffer buffer)
{
    SIM_VK_CALL(f->gpu, DestroyBuffer)(f->gpu->device, buffer, NULL);
}

VmaPool create_pool(const vma_fixture *f, VmaPoolCreateInfo info)
{
    VmaPool pool = NULL;
    assert_vk(vmaCreatePool(f->vma, &info, &pool));
    return pool;
}
