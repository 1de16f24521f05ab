#include "common/defrag/defrag_remake.h"
#include "vulkan/buffer.h"
#include "vulkan/device.h"
#include "vulkan/image.h"

xh_result xh_vk_remake_buffer(xh_move *move, const VkBufferCreateInfo *info)
{
    xh_request request;
    return xh_remake_natively(move, XH_API_VULKAN, xh_vk_describe_buffer(info, &request), &request);
}

xh_result xh_vk_remake_image(xh_move *move, const VkImageCreateInfo *info)
{
    xh_request request;
    return xh_remake_natively(move, XH_API_VULKAN, xh_vk_describe_image(info, &request), &request);
}
