/* A VmaAllocator on a simulated device, whichever implementation the program links. */
#ifndef VMA_FIXTURE_H
#define VMA_FIXTURE_H

#include "sim/vulkan.h"

#include "support/test.h"

#include <vk_mem_alloc.h>

#ifdef __clang_analyzer__ /* as in support/test.h */
#define assert_vk(call) assert_true((call) == VK_SUCCESS)
#else
#define assert_vk(call) assert_int_equal((call), VK_SUCCESS)
#endif
#define ALLOCATION(...) (&(VmaAllocationCreateInfo){__VA_ARGS__})
#define RANDOM_ACCESS VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT
#define COPIES (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

typedef struct vma_fixture {
    sim_vk *gpu;
    VmaVulkanFunctions functions;
    VmaAllocatorCreateInfo info; /* to change between prepare_vma and start_vma */
    VmaAllocator vma;
} vma_fixture;

typedef struct vma_buffer {
    VkBuffer buffer;
    VmaAllocation allocation;
    VmaAllocationInfo info;
} vma_buffer;

/* What <crossheap/vma.h> has said since the last fixture was prepared. */
typedef struct vma_notes {
    uint32_t reports;
    uint32_t assertions;
    char last_report[512];
} vma_notes;

extern vma_notes noted;
void note_report(const char *line);

/* The model, with resources that refuse lazy and protected memory as a real driver's do. */
sim_vk_config realistic_config(sim_vk_model model);

/* Opens the device, and fills in `info` with the flags for its features. */
void prepare_vma(vma_fixture *f, const sim_vk_config *config);
void start_vma(vma_fixture *f);
void open_vma(vma_fixture *f, sim_vk_model model);
/* Fails the test if anything leaked or a rule of the driver was broken. */
void close_vma(vma_fixture *f);

VkBufferCreateInfo buffer_info(VkDeviceSize size, VkBufferUsageFlags usage);
VkImageCreateInfo image_info(uint32_t side, VkImageUsageFlags usage);

/* A buffer for copies, or the test fails. */
vma_buffer create_buffer(const vma_fixture *f, VkDeviceSize size, const VmaAllocationCreateInfo *info);
void destroy_buffer(const vma_fixture *f, vma_buffer made);
/* The test's own buffer for copies, unbound. */
VkBuffer create_raw_buffer(const vma_fixture *f, VkDeviceSize size);
void destroy_raw_buffer(const vma_fixture *f, VkBuffer buffer);
VmaPool create_pool(const vma_fixture *f, VmaPoolCreateInfo info);

#endif
