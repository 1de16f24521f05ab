/* Sharing in Vulkan's own terms. */
#ifndef CROSSHEAP_VULKAN_SHARE_H
#define CROSSHEAP_VULKAN_SHARE_H

#include "../vulkan.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The device extensions that sharing uses on this platform. A fence on the GPU also needs the timelineSemaphore
 * feature. Never fails. Any thread. */
XH_API xh_extension_list xh_vk_sharing_extensions(void);

/* Finds the physical device that can share with a device of either API: pass xh_get_device_id of a D3D12 allocator, or
 * the `device` of a record. It compares the UUIDs if they are known, else the LUID. The instance needs Vulkan 1.1.
 * XH_ERROR_DEVICE_MISMATCH if there is none. Any thread. */
XH_API xh_result xh_vk_find_device(VkInstance instance, PFN_vkGetInstanceProcAddr get_instance_proc_addr,
                                   const xh_device_id *id, VkPhysicalDevice *physical_device);

/* Set either export_types, or import_type with the one of the three handles that it calls for. */
typedef struct xh_vk_external_desc {
    VkMemoryRequirements requirements; /* memoryTypeBits of 0 allows all */
    VkExternalMemoryHandleTypeFlags export_types;
    VkExternalMemoryHandleTypeFlagBits import_type;
    int fd;             /* owned by the call, whatever its result */
    void *win32_handle; /* stays the caller's */
    /* The pages must outlive the allocation. The address and the size are multiples of
     * minImportedHostPointerAlignment. */
    void *host_pointer;
    /* Of the whole memory object. An opaque import and a D3D12 heap must give it. Default: requirements.size */
    uint64_t exporter_size;
    /* 1 << the exporter's memoryTypeIndex. An opaque import must give it; for others the driver is asked. */
    uint32_t exporter_memory_type_bit;
    /* At most one: the caller's unbound resource that the memory is for. An opaque import names one exactly if the
     * exporter did, and a Direct3D resource always needs one. */
    VkBuffer dedicated_buffer;
    VkImage dedicated_image;
} xh_vk_external_desc;

/* Allocates bare memory that can be exported, or imports some. It is always a memory object of its own, and is asked
 * for once, in one memory type. Bind it with xh_vk_bind_buffer or xh_vk_bind_image, and free it with xh_free. `desc`
 * may be null; XH_ERROR_CONFLICT if it asks for sub-allocation or a pool. Fails as xh_allocate and xh_import do, and
 * with XH_ERROR_INVALID_ARGUMENT for an opaque import without the exporter's size and type. Any thread. */
XH_API xh_result xh_vk_allocate_external(xh_allocator *allocator, const xh_vk_external_desc *external,
                                         const xh_allocation_desc *desc, xh_allocation **allocation);

/* A new handle of one of the types that the memory was allocated to export; xh_export gives the opaque one. The caller
 * closes it, unless it is of a KMT type. XH_ERROR_NOT_SHARED for any other type. Any thread, as often as needed. */
XH_API xh_result xh_vk_export_handle(xh_allocation *allocation, VkExternalMemoryHandleTypeFlagBits type,
                                     xh_os_handle *handle);

#ifdef __cplusplus
}
#endif

#endif
