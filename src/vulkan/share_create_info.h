/* Create infos to share records and back. */
#ifndef XH_VULKAN_SHARE_CREATE_INFO_H
#define XH_VULKAN_SHARE_CREATE_INFO_H

#include "common/share/share.h"
#include "vulkan/device.h"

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
    VkImageDrmFormatModifierExplicitCreateInfoEXT dma_buf;
    VkSubresourceLayout planes[XH_MAX_DMA_BUF_PLANES];
} xh_vk_recipe;

/* The flags that D3D12's views and clears need of an image when vkd3d runs them. */
VkImageCreateFlags xh_vk_flags_for_d3d12(xh_dimension dimension, VkImageUsageFlags usage);

/* Fills in record->vulkan for a buffer or texture, or says which part of it cannot travel. */
xh_result xh_vk_store_create_info(const xh_request *request, xh_share_record *record);

/* Fills in record->vulkan from the portable description, for a record that came without it. */
xh_result xh_vk_complete_record(xh_share_record *record);

/* Starts a request for a record's buffer or texture, which points into `recipe`. It trusts nothing in the record. */
xh_result xh_vk_follow_record(xh_allocator *allocator, const xh_share_record *record, xh_vk_recipe *recipe,
                              xh_request *request);

#endif
