/* Include a Vulkan header first. */
#ifndef VMA_WITH_GLAD_H
#define VMA_WITH_GLAD_H

/* Creates an allocator and a mapped buffer, writes `text` there, and shows the buffer to `check`. */
VkResult write_through_vma(VkInstance instance, VkPhysicalDevice physical_device, VkDevice device,
                           PFN_vkGetInstanceProcAddr load, const char *text,
                           void (*check)(void *context, VkBuffer buffer), void *context);

#endif
