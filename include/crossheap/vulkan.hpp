/* The calls of vulkan.h that create something, for C++. crossheap.hpp has the rules. */
#ifndef CROSSHEAP_VULKAN_HPP
#define CROSSHEAP_VULKAN_HPP

#include "crossheap.hpp"
#include "vulkan.h"

namespace xh
{

inline xh_result vk_create_allocator(const xh_vk_allocator_desc &desc, unique_allocator &allocator)
{
    return xh_vk_create_allocator(&desc, detail::out(allocator));
}

inline xh_result vk_create_queue(xh_allocator *allocator, const xh_vk_queue_desc &desc, unique_queue &queue)
{
    return xh_vk_create_queue(allocator, &desc, detail::out(queue));
}

inline xh_result vk_create_buffer(xh_allocator *allocator, const VkBufferCreateInfo &info,
                                  const xh_allocation_desc &desc, unique_allocation &allocation)
{
    return xh_vk_create_buffer(allocator, &info, &desc, detail::out(allocation));
}

inline xh_result vk_create_image(xh_allocator *allocator, const VkImageCreateInfo &info, const xh_allocation_desc &desc,
                                 unique_allocation &allocation)
{
    return xh_vk_create_image(allocator, &info, &desc, detail::out(allocation));
}

inline xh_result vk_wrap_buffer(xh_allocator *allocator, VkBuffer buffer, const VkBufferCreateInfo &info,
                                const char *name, unique_allocation &allocation)
{
    return xh_vk_wrap_buffer(allocator, buffer, &info, name, detail::out(allocation));
}

inline xh_result vk_wrap_image(xh_allocator *allocator, VkImage image, const VkImageCreateInfo &info, const char *name,
                               unique_allocation &allocation)
{
    return xh_vk_wrap_image(allocator, image, &info, name, detail::out(allocation));
}

inline xh_result vk_wrap_swapchain_image(xh_allocator *allocator, VkImage image, const VkSwapchainCreateInfoKHR &info,
                                         const char *name, unique_allocation &allocation)
{
    return xh_vk_wrap_swapchain_image(allocator, image, &info, name, detail::out(allocation));
}

inline xh_result vk_allocate_for_buffer(xh_allocator *allocator, VkBuffer buffer, const xh_allocation_desc &desc,
                                        unique_allocation &allocation)
{
    return xh_vk_allocate_for_buffer(allocator, buffer, &desc, detail::out(allocation));
}

inline xh_result vk_allocate_for_image(xh_allocator *allocator, VkImage image, const xh_allocation_desc &desc,
                                       unique_allocation &allocation)
{
    return xh_vk_allocate_for_image(allocator, image, &desc, detail::out(allocation));
}

inline xh_result vk_allocate_for_plane(xh_allocator *allocator, VkImage image, VkImageAspectFlagBits plane,
                                       const xh_allocation_desc &desc, unique_allocation &allocation)
{
    return xh_vk_allocate_for_plane(allocator, image, plane, &desc, detail::out(allocation));
}

inline xh_result vk_allocate_external(xh_allocator *allocator, const xh_vk_external_desc &external,
                                      const xh_allocation_desc &desc, unique_allocation &allocation)
{
    return xh_vk_allocate_external(allocator, &external, &desc, detail::out(allocation));
}

inline xh_result vk_create_pool(xh_allocator *allocator, const xh_pool_desc &desc, const void *memory_next,
                                unique_pool &pool)
{
    return xh_vk_create_pool(allocator, &desc, memory_next, detail::out(pool));
}

/* With a handle this would free twice, so it does not compile. Pass release(). */
void xh_vk_free_memory(const unique_allocation &) = delete;

} // namespace xh

#endif
