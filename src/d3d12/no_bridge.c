/* In place of the route through vkd3d's Vulkan device, on Windows and on vkd3d-proton. */
#include "d3d12/share_vkd3d.h"

#if !XH_ON_VKD3D

xh_extension_list xh_vkd3d_instance_extensions(void)
{
    return (xh_extension_list){NULL, 0};
}

xh_extension_list xh_vkd3d_device_extensions(void)
{
    return (xh_extension_list){NULL, 0};
}

const xh_share_backend *xh_vkd3d_sharing_of(xh_allocator *allocator)
{
    (void)allocator;
    return NULL;
}

#endif
