/* Sharing on Vulkan. */
#ifndef XH_VULKAN_SHARE_H
#define XH_VULKAN_SHARE_H

#include "common/share/fence.h"
#include "vulkan/device.h"

extern const xh_share_backend xh_vk_sharing;
extern const xh_fence_backend xh_vk_fences;

/* share_device.c */

xh_device_id xh_vk_device_id(const VkPhysicalDeviceIDProperties *identity);
xh_device_id xh_vk_query_device_id(PFN_vkGetPhysicalDeviceProperties2 get_properties, VkPhysicalDevice device);

/* What xh_allocator.sharing points to. An entry point is null where its extension is off. */
typedef struct xh_vk_external xh_vk_external;

xh_result xh_vk_get_external(xh_allocator *allocator, const xh_vk_external **external);

/* The native twin of a memory handle type; 0 for any other. */
VkExternalMemoryHandleTypeFlagBits xh_vk_memory_handle_type(xh_handle_type type);

/* XH_ERROR_UNSUPPORTED, with the extension's name, unless all of the types are enabled. */
xh_result xh_vk_check_handle_types(const xh_vk_allocator *allocator, VkExternalMemoryHandleTypeFlags types);

/* share_facts.c */

/* A create info made from a record, with all that it points to. It must not be moved. */
typedef struct xh_vk_recipe {
    xh_kind kind;
    VkExternalMemoryHandleTypeFlagBits handle_type;
    VkBufferCreateInfo buffer;
    VkExternalMemoryBufferCreateInfo buffer_external;
    VkImageCreateInfo image;
    VkExternalMemoryImageCreateInfo image_external;
    VkImageFormatListCreateInfo format_list;
    VkImageStencilUsageCreateInfo stencil_usage;
    VkFormat view_formats[XH_MAX_VIEW_FORMATS];
    uint32_t families[32];
} xh_vk_recipe;

/* The flags that D3D12's views and clears need of an image when vkd3d runs them. */
VkImageCreateFlags xh_vk_flags_for_d3d12(xh_dimension dimension, VkImageUsageFlags usage);

/* Fills in record->vulkan for a buffer or texture, or says which part of it cannot travel. */
xh_result xh_vk_take_facts(const xh_request *request, xh_share_record *record);

/* Fills in record->vulkan from the portable description, for a record that came without it. */
xh_result xh_vk_complete_record(xh_share_record *record);

/* Starts a request for a record's buffer or texture, which points into `recipe`. It trusts nothing in the record. */
xh_result xh_vk_follow_record(xh_allocator *allocator, const xh_share_record *record, xh_vk_recipe *recipe,
                              xh_request *request);

/* share_query.c */

/* Whether the driver can export or import this very resource, as `feature` says. */
xh_result xh_vk_query_external(xh_allocator *allocator, const xh_vk_recipe *recipe,
                               VkExternalMemoryFeatureFlagBits feature, bool *is_dedicated_only);

/* share.c */

/* Whether the driver could export or import a record's buffer or texture, as `feature` says. */
xh_result xh_vk_try_record(xh_allocator *allocator, const xh_share_record *record,
                           VkExternalMemoryFeatureFlagBits feature);

/* share_memory.c */

/* Memory on its way in or out. */
typedef struct xh_vk_transfer {
    VkExternalMemoryHandleTypeFlags export_types;
    VkExternalMemoryHandleTypeFlagBits import_type;
    xh_os_handle handle;
    void *host_pointer;
    bool owns_handle; /* cleared once the driver or the memory has it; otherwise whoever set it closes the handle */
    /* Kept with the memory. `dedicated` counts for all, and memory_size and offset for an import. */
    const xh_share_record *facts;
    uint32_t exporter_types; /* of an opaque import */
} xh_vk_transfer;

/* Gives a request whose needs are known its exported or imported memory. Like xh_place, it takes over the resource. */
xh_result xh_vk_place_external(xh_allocator *allocator, xh_vk_transfer *transfer, xh_request *request,
                               const xh_allocation_desc *desc, xh_allocation **allocation);

/* A new handle of a shared allocation, in one of the types that it was allocated for. */
xh_result xh_vk_new_handle(const xh_allocation *allocation, VkExternalMemoryHandleTypeFlagBits type,
                           xh_os_handle *handle);

/* fence.c */

/* Whether timeline semaphores can be exported or imported with a handle type, as `feature` says. */
bool xh_vk_shares_timeline(const xh_vk_external *external, xh_handle_type type,
                           VkExternalSemaphoreFeatureFlagBits feature);

/* handover.c */

xh_result xh_vk_hand_over(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction, xh_ticket *ticket);

/* xh_vk_record_release or xh_vk_record_acquire, with no checks. */
void xh_vk_record_handover(VkCommandBuffer commands, uint32_t family, const xh_allocation *allocation,
                           VkImageLayout layout, xh_handover direction);

#endif
