/* crossheap on Vulkan 1.0 to 1.4. It needs no prototypes, so it fits with volk, a linked loader or your own loading.
 * A call here that is given an object of a D3D12 allocator fails with XH_ERROR_INVALID_ARGUMENT, or returns null. */
#ifndef CROSSHEAP_VULKAN_H
#define CROSSHEAP_VULKAN_H

#include <vulkan/vulkan_core.h>

#include "crossheap.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A header that a loader such as glad has generated may hold no more than Vulkan 1.0. */
struct VkSwapchainCreateInfoKHR;

/* An entry point under its Vulkan name, with or without KHR, such as {"vkMapMemory", (PFN_vkVoidFunction)map}. */
typedef struct xh_vk_function {
    const char *name;
    PFN_vkVoidFunction function; /* null is as if it were left out */
} xh_vk_function;

/* The device features that crossheap can use, each beside its name in Vulkan. */
typedef uint32_t xh_vk_feature_flags;
enum xh_vk_feature_bit {
    XH_VK_FEATURE_BUFFER_DEVICE_ADDRESS = 0x1,  /* bufferDeviceAddress */
    XH_VK_FEATURE_DEVICE_COHERENT_MEMORY = 0x2, /* deviceCoherentMemory */
    XH_VK_FEATURE_PROTECTED_MEMORY = 0x4,       /* protectedMemory */
    XH_VK_FEATURE_MAINTENANCE4 = 0x8,           /* maintenance4 */
    XH_VK_FEATURE_MEMORY_PRIORITY = 0x10,       /* memoryPriority */
    XH_VK_FEATURE_PAGEABLE_MEMORY = 0x20,       /* pageableDeviceLocalMemory */
    XH_VK_FEATURE_TIMELINE_SEMAPHORE = 0x40,    /* timelineSemaphore */
    XH_VK_FEATURE_SYNCHRONIZATION2 = 0x80,      /* synchronization2 */
    XH_VK_FEATURE_MULTISAMPLED_STORAGE = 0x100, /* shaderStorageImageMultisample */
};

typedef struct xh_vk_allocator_desc {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr; /* it and `instance` may be null if `functions` has all */
    uint32_t api_version;                             /* VkApplicationInfo.apiVersion of the instance. Default: 1.1 */
    /* What the device was created with, read only during the call. Default: no extension or feature is on. */
    const VkDeviceCreateInfo *device_create_info;
    /* Copied, and passed on to the driver. Default: the device's own allocator. */
    const VkAllocationCallbacks *driver_callbacks;
    xh_allocator_settings settings;
    /* What is enabled on the device, for when its create info is out of reach. They add to device_create_info. */
    xh_extension_list extensions;
    xh_vk_feature_flags features;
    /* Copied, and searched before get_instance_proc_addr is asked. Where neither has an entry point of Vulkan 1.1,
     * crossheap does without it. Queues and sharing load theirs when they are first used. */
    const xh_vk_function *functions;
    uint32_t function_count; /* up to 4096 */
    /* Copied: for each of the device's memory types, the handle types that all its memory objects are created to
     * export, or 0. Whatever is bound there must declare one of them. `shared` is the usual way to share. */
    const VkFlags *export_types; /* VkExternalMemoryHandleTypeFlags */
} xh_vk_allocator_desc;

/* For the call below; see xh_version. */
XH_API xh_result xh_vk_create_allocator_versioned(uint32_t header_version, const xh_vk_allocator_desc *desc,
                                                  xh_allocator **allocator);

/* Creates an allocator, which holds no device memory yet. The caller destroys it with xh_destroy_allocator, before the
 * device. XH_ERROR_UNSUPPORTED names an entry point that is missing. Any thread. */
static inline xh_result xh_vk_create_allocator(const xh_vk_allocator_desc *desc, xh_allocator **allocator)
{
    return xh_vk_create_allocator_versioned(XH_VERSION, desc, allocator);
}

/* xh_create_buffer for a native create info, with its pNext chain. Defaults, ownership, errors and threading are the
 * same. Sparse buffers and XH_PLACEMENT_SLICE give XH_ERROR_CONFLICT, and a capture-replay flag
 * XH_ERROR_UNSUPPORTED. No usage is added: the uploader needs the transfer bits. */
XH_API xh_result xh_vk_create_buffer(xh_allocator *allocator, const VkBufferCreateInfo *info,
                                     const xh_allocation_desc *desc, xh_allocation **allocation);

/* xh_create_texture for a native create info, likewise. An image of linear tiling can be mapped. Sparse and disjoint
 * images give XH_ERROR_CONFLICT: allocate their memory bare. */
XH_API xh_result xh_vk_create_image(xh_allocator *allocator, const VkImageCreateInfo *info,
                                    const xh_allocation_desc *desc, xh_allocation **allocation);

/* Wraps a buffer that stays yours, sparse or from any allocator, so that the uploader can reach it. `info` is what it
 * was created with, and is read only during the call. `name` is copied, and may be null. The allocation has no memory:
 * it cannot be mapped, aliased, shared or moved, and no count includes it. Give it to xh_free before you destroy the
 * buffer; that submits and awaits its transfers, or cancels those that it may not submit and logs an error. Fails for a
 * bad `info`, or for host memory. Any thread. */
XH_API xh_result xh_vk_wrap_buffer(xh_allocator *allocator, VkBuffer buffer, const VkBufferCreateInfo *info,
                                   const char *name, xh_allocation **allocation);

/* The same for an image. Its state is never guessed: give `before`, or call xh_set_texture_state. */
XH_API xh_result xh_vk_wrap_image(xh_allocator *allocator, VkImage image, const VkImageCreateInfo *info,
                                  const char *name, xh_allocation **allocation);

/* The same for an image of the swapchain that was created with `info`. Transfer only while you have it acquired. */
XH_API xh_result xh_vk_wrap_swapchain_image(xh_allocator *allocator, VkImage image,
                                            const struct VkSwapchainCreateInfoKHR *info, const char *name,
                                            xh_allocation **allocation);

/* xh_get_buffer_requirements for a native create info. It keeps nothing, and fails as xh_vk_create_buffer does for a
 * bad one. For a sparse one, the alignment is the size of a page. Any thread. */
XH_API xh_result xh_vk_get_buffer_requirements(xh_allocator *allocator, const VkBufferCreateInfo *info,
                                               xh_requirements *requirements);

/* The same for an image. */
XH_API xh_result xh_vk_get_image_requirements(xh_allocator *allocator, const VkImageCreateInfo *info,
                                              xh_requirements *requirements);

/* xh_choose_buffer_memory for a native create info: what xh_vk_create_buffer would take now. Any thread. */
XH_API xh_result xh_vk_choose_buffer_memory(xh_allocator *allocator, const VkBufferCreateInfo *info,
                                            const xh_allocation_desc *desc, xh_memory_choice *choice);

/* The same for xh_vk_create_image. */
XH_API xh_result xh_vk_choose_image_memory(xh_allocator *allocator, const VkImageCreateInfo *info,
                                           const xh_allocation_desc *desc, xh_memory_choice *choice);

/* xh_allocate for a buffer that stays the caller's and is not yet bound. If the driver wants it, the memory is
 * dedicated to that buffer. Bind it with xh_vk_bind_buffer. Vulkan does not tell a handle's flags, so the memory
 * cannot suit one with a capture-replay flag. */
XH_API xh_result xh_vk_allocate_for_buffer(xh_allocator *allocator, VkBuffer buffer, const xh_allocation_desc *desc,
                                           xh_allocation **allocation);

/* The same for an image of either tiling that is not disjoint. */
XH_API xh_result xh_vk_allocate_for_image(xh_allocator *allocator, VkImage image, const xh_allocation_desc *desc,
                                          xh_allocation **allocation);

/* The same for one plane of a disjoint image: `plane` is a VK_IMAGE_ASPECT_PLANE_i_BIT or
 * VK_IMAGE_ASPECT_MEMORY_PLANE_i_BIT_EXT. Bind all planes in one vkBindImageMemory2, with xh_vk_memory and
 * xh_allocation_info.offset. */
XH_API xh_result xh_vk_allocate_for_plane(xh_allocator *allocator, VkImage image, VkImageAspectFlagBits plane,
                                          const xh_allocation_desc *desc, xh_allocation **allocation);

/* Binds the caller's buffer at an offset in bare memory, or in memory created with can_alias. `next` is chained to the
 * bind info, and may be null. The buffer stays the caller's. XH_ERROR_OUT_OF_RANGE if it does not fit;
 * XH_ERROR_INVALID_ARGUMENT for a misaligned offset; XH_ERROR_CONFLICT if the memory cannot hold it. Any thread. */
XH_API xh_result xh_vk_bind_buffer(xh_allocation *memory, uint64_t offset, VkBuffer buffer, const void *next);

/* The same for an image. Memory for XH_CONTENTS_BUFFERS may hold linear images only. The planes of a disjoint image are
 * bound in one call, so bind those yourself with xh_vk_memory. */
XH_API xh_result xh_vk_bind_image(xh_allocation *memory, uint64_t offset, VkImage image, const void *next);

/* Makes the allocation's buffer or image the caller's, who has its handle and must destroy it. The allocation becomes
 * bare memory, of the size that it had. crossheap's own work on the resource is finished first, and a failure of that
 * is passed on. Does nothing for bare memory. XH_ERROR_CONFLICT for a slice, an alias, or a shared or wrapped resource.
 * Any thread, but no other may be using the allocation. */
XH_API xh_result xh_vk_detach_resource(xh_allocation *allocation);

/* xh_free that leaves the allocation's buffer or image to the caller, who must destroy it. crossheap's own work on the
 * resource is finished first. If this thread cannot finish it, the memory goes when that work is over, and the resource
 * must last until then. Null is ignored. Nothing is freed after XH_ERROR_CONFLICT, which is as for
 * xh_vk_detach_resource, or if host memory runs out. Any thread. */
XH_API xh_result xh_vk_free_memory(xh_allocation *allocation);

/* Makes bare memory the buffer that you have bound at its start. The uploader then takes the allocation, and xh_free
 * destroys the buffer. `info` is what it was created with, and is read only during the call.
 *   The allocation keeps its size, all of which counts as the buffer's where aliases overlap it. Defragmentation moves
 * it only when you copy, and only if the buffer fills it or it is `marked`.
 *   After a failure the buffer stays yours: XH_ERROR_CONFLICT if the memory has a resource or is shared;
 * XH_ERROR_OUT_OF_RANGE if it is too small; XH_ERROR_IN_USE while a pass of defragmentation lists it. Any thread, but
 * no other may be using the allocation. */
XH_API xh_result xh_vk_attach_buffer(xh_allocation *memory, VkBuffer buffer, const VkBufferCreateInfo *info);

/* The same for an image. Its state is never guessed: give `before`, or call xh_set_texture_state. */
XH_API xh_result xh_vk_attach_image(xh_allocation *memory, VkImage image, const VkImageCreateInfo *info);

/* xh_create_pool, with `memory_next` chained to the VkMemoryAllocateInfo of each block. The chain stays the caller's,
 * must outlive the pool, and may be null. XH_ERROR_CONFLICT if it holds a structure that crossheap adds itself: for
 * dedication; allocate flags, with bufferDeviceAddress; a priority, with memoryPriority. Any thread. */
XH_API xh_result xh_vk_create_pool(xh_allocator *allocator, const xh_pool_desc *desc, const void *memory_next,
                                   xh_pool **pool);

/* The buffer of a buffer allocation, else null. For a slice it is the whole buffer: add
 * xh_allocation_info.buffer_offset. The allocation owns it. Any thread. */
XH_API VkBuffer xh_vk_buffer(const xh_allocation *allocation);

/* The image of a texture allocation, else null. The allocation owns it. Any thread. */
XH_API VkImage xh_vk_image(const xh_allocation *allocation);

/* The memory object, in which the allocation starts at xh_allocation_info.offset. The allocator owns it: do not map or
 * free it. Any thread. */
XH_API VkDeviceMemory xh_vk_memory(const xh_allocation *allocation);

/* The native twin of a format; VK_FORMAT_UNDEFINED for an unknown one. Any thread. */
XH_API VkFormat xh_vk_format(xh_format format);

/* The portable twin of a native format; XH_FORMAT_UNKNOWN if it has none. Any thread. */
XH_API xh_format xh_vk_portable_format(VkFormat format);

/* xh_get_format_info for any native format; null for one that crossheap does not know. Any thread. */
XH_API const xh_format_info *xh_vk_get_format_info(VkFormat format);

#ifdef __cplusplus
}
#endif

#include "vulkan/defrag.h"
#include "vulkan/fence.h"
#include "vulkan/queue.h"
#ifdef VK_VERSION_1_1
#include "vulkan/share.h"
#endif

#endif
