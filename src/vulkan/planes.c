/* Memory for the planes of a disjoint image, which Vulkan lets one ask about only plane by plane. */
#include "common/allocation/create.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "vulkan/device.h"

#define PLANE_ASPECTS                                                                                                  \
    (VK_IMAGE_ASPECT_PLANE_0_BIT | VK_IMAGE_ASPECT_PLANE_1_BIT | VK_IMAGE_ASPECT_PLANE_2_BIT |                         \
     VK_IMAGE_ASPECT_MEMORY_PLANE_0_BIT_EXT | VK_IMAGE_ASPECT_MEMORY_PLANE_1_BIT_EXT |                                 \
     VK_IMAGE_ASPECT_MEMORY_PLANE_2_BIT_EXT | VK_IMAGE_ASPECT_MEMORY_PLANE_3_BIT_EXT)

xh_result xh_vk_allocate_for_plane(xh_allocator *allocator, VkImage image, VkImageAspectFlagBits plane,
                                   const xh_allocation_desc *desc, xh_allocation **allocation)
{
    const xh_result result = xh_begin_native_call(allocator, XH_API_VULKAN, allocation);
    if (result != XH_OK)
        return result;
    if (image == VK_NULL_HANDLE)
        return XH_FAIL_NULL("image");
    if ((plane & PLANE_ASPECTS) == 0 || !xh_is_power_of_two_or_zero((uint32_t)plane))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "plane is 0x%x, which is not the aspect of one plane",
                       (unsigned)plane);
    const VkImagePlaneMemoryRequirementsInfo which = {VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO, NULL,
                                                      plane};
    const VkImageMemoryRequirementsInfo2 info = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, &which, image};
    VkMemoryRequirements2 answer = {.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    xh_vk(allocator)->vk.GetImageMemoryRequirements2(xh_vk(allocator)->device, &info, &answer);
    /* Memory is never dedicated to a disjoint image, and an image's tiling cannot be asked for. */
    const xh_requirements requirements = {.size = answer.memoryRequirements.size,
                                          .alignment = answer.memoryRequirements.alignment,
                                          .memory_types = answer.memoryRequirements.memoryTypeBits,
                                          .contents = XH_CONTENTS_ANY};
    return xh_allocate(allocator, &requirements, desc, allocation);
}
