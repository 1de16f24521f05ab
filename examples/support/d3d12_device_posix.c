#include "d3d12_device.h"
#include "vkd3d_validation.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool d3d12_wait_fence(ID3D12Fence *fence, uint64_t value)
{
    const int event = eventfd(0, EFD_CLOEXEC);
    if (event < 0)
        return false;
    bool reached = SUCCEEDED(fence->lpVtbl->SetEventOnCompletion(fence, value, (HANDLE)(intptr_t)event));
    eventfd_t count;
    while (reached && eventfd_read(event, &count) != 0)
        reached = errno == EINTR;
    close(event);
    return reached;
}

bool d3d12_prepare(xh_d3d12_device_desc *desc, bool validation)
{
    if (!validation)
        return true;
    /* The layer would fall silent after ten messages of a kind, so excused ones could hide a real one. */
    setenv("VK_LAYER_DUPLICATE_MESSAGE_LIMIT", "0", 0);
    desc->get_instance_proc_addr = vkd3d_validating_loader;
    return vulkan_load();
}

uint32_t d3d12_validation_messages(const d3d12_device *device)
{
    (void)device;
    return vulkan_validation_messages();
}
