// The header as most programs meet it: in C++, with volk, on the real device and under the validation layer.
#include "support/vulkan_device.h"
#include "validation.h"

#include <vk_mem_alloc.h>

#include <crossheap/vma.h>

#include <numeric>
#include <vector>

// The program does not link unless the header defines each function that VMA declares.
#define DECLARED(name) reinterpret_cast<PFN_vkVoidFunction>(name),
static volatile const PFN_vkVoidFunction declared[] = {
#include <vma_declared.inc>
};

#define CHECK(condition) check((condition), #condition)

static void check(bool holds, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s (%s)\n", condition, xh_last_error());
    exit(1);
}

// An upload to a buffer that VMA's call made, which VMA's mapping then reads.
static void upload_and_map(const vulkan_device *device, VmaAllocator vma)
{
    std::vector<uint32_t> numbers(1000);
    std::iota(numbers.begin(), numbers.end(), 7U);
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
    info.size = numbers.size() * sizeof(uint32_t);
    info.usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    const VmaAllocationCreateInfo wanted = {0, VMA_MEMORY_USAGE_GPU_TO_CPU};
    VkBuffer buffer = VK_NULL_HANDLE;
    VmaAllocation allocation = nullptr;
    CHECK(vmaCreateBuffer(vma, &info, &wanted, &buffer, &allocation, nullptr) == VK_SUCCESS);

    const xh_vk_queue_desc queue = {device->graphics.queue, device->graphics.family};
    xh_uploader_desc desc = {};
    xh_uploader *uploader = nullptr;
    xh_ticket ticket = {};
    CHECK(xh_vk_create_queue(xh_vma_allocator(vma), &queue, &desc.queue) == XH_OK);
    CHECK(xh_create_uploader(&desc, &uploader) == XH_OK);
    CHECK(xh_upload_buffer(uploader, xh_vma_allocation(allocation), nullptr, numbers.data(), info.size) == XH_OK);
    CHECK(xh_submit_uploads(uploader, &ticket) == XH_OK && xh_wait_ticket(ticket, UINT64_MAX) == XH_OK);

    void *data = nullptr;
    CHECK(vmaMapMemory(vma, allocation, &data) == VK_SUCCESS);
    CHECK(vmaInvalidateAllocation(vma, allocation, 0, VK_WHOLE_SIZE) == VK_SUCCESS);
    CHECK(memcmp(data, numbers.data(), info.size) == 0);
    CHECK(allocation->GetMappedData() == data && allocation->GetSize() == info.size);
    vmaUnmapMemory(vma, allocation);
    vmaDestroyBuffer(vma, buffer, allocation);
    xh_destroy_uploader(uploader);
    xh_destroy_queue(desc.queue);
}

int main()
{
    for (PFN_vkVoidFunction function : declared)
        CHECK(function != nullptr);
    vulkan_options options = {};
    options.validation = can_validate();
    vulkan_device *device = vulkan_open(&options);
    CHECK(device != nullptr);
    for (const uint32_t version : {0U, device->api_version}) {
        VmaAllocatorCreateInfo info = {};
        info.instance = device->instance;
        info.physicalDevice = device->physical_device;
        info.device = device->device;
        info.vulkanApiVersion = version;
        VmaVulkanFunctions functions;
        CHECK(vmaImportVulkanFunctionsFromVolk(&info, &functions) == VK_SUCCESS);
        info.pVulkanFunctions = &functions;
        VmaAllocator vma = nullptr;
        CHECK(vmaCreateAllocator(&info, &vma) == VK_SUCCESS);
        upload_and_map(device, vma);
        vmaDestroyAllocator(vma);
    }
    vulkan_close(device);
    CHECK(vulkan_validation_messages() == 0);
    return 0;
}
