/* Memory objects that are exported or imported, and who owns their handles. */
#ifndef XH_VULKAN_SHARE_MEMORY_H
#define XH_VULKAN_SHARE_MEMORY_H

#include "common/share/share.h"
#include "vulkan/device.h"

/* Memory on its way in or out. */
typedef struct xh_vk_transfer {
    VkExternalMemoryHandleTypeFlags export_types;
    VkExternalMemoryHandleTypeFlagBits import_type;
    xh_os_handle handle;
    void *host_pointer;
    const wchar_t *name; /* in place of an NT handle */
    bool owns_handle;    /* cleared once the driver or the memory has it; otherwise whoever set it closes the handle */
    /* Kept with the memory. `dedicated` counts for all, and memory_size and offset for an import. */
    const xh_share_record *record;
    uint32_t exporter_types; /* of an opaque import */
} xh_vk_transfer;

/* Gives a request whose requirements are known its exported or imported memory. Like xh_place, it takes over the
 * resource. */
xh_result xh_vk_place_external(xh_allocator *allocator, xh_vk_transfer *transfer, xh_request *request,
                               const xh_allocation_desc *desc, xh_allocation **allocation);

/* Imports a borrowed dma-buf as the memory of a disjoint image's second or later plane, which the picture then owns. */
xh_result xh_vk_import_plane(xh_allocation *picture, xh_os_handle handle, const VkMemoryRequirements *requirements,
                             VkDeviceMemory *memory);

/* A new handle of a shared allocation, in one of the types that it was allocated for. */
xh_result xh_vk_new_handle(const xh_allocation *allocation, VkExternalMemoryHandleTypeFlagBits type,
                           xh_os_handle *handle);

#endif
