/* Which fourccs Vulkan can name, and which modifiers a device has for them. */
#ifndef XH_VULKAN_DMA_BUF_FORMATS_H
#define XH_VULKAN_DMA_BUF_FORMATS_H

#include "common/share/dma_buf.h"
#include "vulkan/share_create_info.h"

/* Several times what any driver lists for one format. */
#define XH_VK_MAX_MODIFIERS 128

typedef struct xh_vk_modifiers {
    uint32_t count;
    VkDrmFormatModifierPropertiesEXT items[XH_VK_MAX_MODIFIERS];
} xh_vk_modifiers;

/* For xh_dma_buf_backend. */
xh_result xh_vk_check_dma_bufs(xh_allocator *allocator);
xh_result xh_vk_list_dma_buf_formats(xh_allocator *allocator, const xh_share_record *started, xh_dma_buf_list *list);
uint32_t xh_vk_fourcc_of(xh_format format);
xh_result xh_vk_complete_picture(xh_share_record *record);

/* Checks a record from elsewhere against its fourcc, and fills in what it leaves out of the native create info. */
xh_result xh_vk_adopt_picture(xh_share_record *record);

/* The modifiers of a completed record's format that allow its usage. */
void xh_vk_list_modifiers(xh_allocator *allocator, const xh_share_record *record, xh_vk_modifiers *modifiers);

/* Null if it is not in the list. */
const VkDrmFormatModifierPropertiesEXT *xh_vk_find_modifier(const xh_vk_modifiers *modifiers, uint64_t modifier);

/* Sets `is_possible` to whether the driver can import or export a completed record's picture with a modifier of that
 * list. It fails only for what says nothing about the modifier. */
xh_result xh_vk_try_modifier(xh_allocator *allocator, const xh_share_record *record,
                             const VkDrmFormatModifierPropertiesEXT *modifier, VkExternalMemoryFeatureFlagBits feature,
                             bool *is_possible);

/* The size of one of the format's own planes, without padding. */
typedef struct xh_vk_plane_size {
    uint64_t row_bytes;
    uint32_t rows;
} xh_vk_plane_size;

xh_vk_plane_size xh_vk_plane_size_of(const xh_share_record *record, uint32_t plane);

static inline VkImageAspectFlagBits xh_vk_memory_plane(uint32_t plane)
{
    return (VkImageAspectFlagBits)(VK_IMAGE_ASPECT_MEMORY_PLANE_0_BIT_EXT << plane);
}

/* Sets the offsets and pitches to those that the driver uses for an image with this modifier and number of planes. They
 * may not be the ones that it was given: Asahi 26.1 accepts any offset and ignores it. What a driver is known to report
 * wrongly is left as it is. */
xh_result xh_vk_read_planes(xh_allocator *allocator, VkImage image, bool is_disjoint, xh_dma_buf_facts *layout);

#endif
