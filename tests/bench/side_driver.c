/* The driver alone. For resources this is the floor: all of them alias one memory object, so nothing is allocated. */
#include "side.h"

typedef struct driver_side {
    side base;
    uint32_t memory_type;
    VkDeviceMemory memory;
} driver_side;

static VkDeviceMemory allocate_memory(const driver_side *self, uint64_t size)
{
    const VkMemoryAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = size, .memoryTypeIndex = self->memory_type};
    VkDeviceMemory memory;
    check_vk(self->base.device->vk.vkAllocateMemory(self->base.device->device, &info, NULL, &memory));
    return memory;
}

/* Freed at once, because drivers allow few memory objects. */
static void acquire_memory(side *base, const step *request, slot *into)
{
    (void)into;
    base->device->vk.vkFreeMemory(base->device->device, allocate_memory((driver_side *)base, request->size), NULL);
}

static void release_nothing(side *base, slot *held)
{
    (void)base, (void)held;
}

static void acquire_resource(side *base, const step *request, slot *into)
{
    const struct VolkDeviceTable *vk = &base->device->vk;
    VkDevice device = base->device->device;
    VkMemoryRequirements requirements;
    if (request->kind == STEP_BUFFER) {
        const VkBufferCreateInfo info = buffer_info(request);
        check_vk(vk->vkCreateBuffer(device, &info, NULL, &into->buffer));
        vk->vkGetBufferMemoryRequirements(device, into->buffer, &requirements);
        check_vk(vk->vkBindBufferMemory(device, into->buffer, ((driver_side *)base)->memory, 0));
    } else {
        const VkImageCreateInfo info = image_info(request);
        check_vk(vk->vkCreateImage(device, &info, NULL, &into->image));
        vk->vkGetImageMemoryRequirements(device, into->image, &requirements);
        check_vk(vk->vkBindImageMemory(device, into->image, ((driver_side *)base)->memory, 0));
    }
}

static void release_resource(side *base, slot *held)
{
    if (held->kind == STEP_BUFFER)
        base->device->vk.vkDestroyBuffer(base->device->device, held->buffer, NULL);
    else
        base->device->vk.vkDestroyImage(base->device->device, held->image, NULL);
}

static void close_driver(side *base)
{
    base->device->vk.vkFreeMemory(base->device->device, ((driver_side *)base)->memory, NULL);
}

side *open_driver(const bench *run, const side_desc *desc)
{
    if (desc && desc->space)
        return NULL;
    driver_side *self = new_side(run, desc, sizeof *self, "the driver");
    const bool bare = self->base.desc.style == STYLE_MEMORY;
    self->memory_type = find_memory_type(run, self->base.memory_types, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    if (!bare)
        self->memory = allocate_memory(self, 64 * MIB);
    self->base.holds_nothing = bare;
    self->base.acquire = bare ? acquire_memory : acquire_resource;
    self->base.release = bare ? release_nothing : release_resource;
    self->base.close = close_driver;
    return &self->base;
}
