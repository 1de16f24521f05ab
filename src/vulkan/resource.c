/* What buffers and images have in common: requirements, binding and destruction, also of the caller's own. */
#include "vulkan/resource.h"

#include "common/allocation/alias.h"
#include "common/allocation/choice.h"
#include "common/allocation/create.h"
#include "common/allocation/detach.h"
#include "common/allocation/handle.h"
#include "vulkan/buffer.h"
#include "vulkan/image.h"

xh_result xh_vk_prepare(xh_allocator *allocator, xh_request *request)
{
    return request->kind == XH_KIND_BUFFER ? xh_vk_prepare_buffer(xh_vk(allocator), request)
                                           : xh_vk_prepare_image(xh_vk(allocator), request);
}

xh_result xh_vk_bind_without_chain(const xh_vk_allocator *allocator, xh_kind kind, uint64_t resource,
                                   VkDeviceMemory memory, uint64_t offset, const void *next)
{
    if (next != NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "next needs Vulkan 1.1 or VK_KHR_bind_memory2");
    VkDevice device = allocator->device;
    if (kind == XH_KIND_BUFFER)
        return xh_vk_check(allocator->vk.BindBufferMemory(device, XH_VK_HANDLE(VkBuffer, resource), memory, offset),
                           "vkBindBufferMemory");
    return xh_vk_check(allocator->vk.BindImageMemory(device, XH_VK_HANDLE(VkImage, resource), memory, offset),
                       "vkBindImageMemory");
}

xh_result xh_vk_attach(xh_allocator *allocator, xh_request *request, const xh_memory *memory, uint32_t memory_type,
                       uint64_t offset)
{
    (void)memory_type;
    if (XH_UNLIKELY(request->backend_notes == XH_VK_BINDS_PLANES))
        return XH_OK;
    return xh_vk_bind(xh_vk(allocator), request->kind, request->resource, memory, offset, NULL);
}

void xh_vk_destroy_resource(xh_allocator *allocator, xh_kind kind, uint64_t resource)
{
    const xh_vk_allocator *self = xh_vk(allocator);
    if (kind == XH_KIND_BUFFER)
        self->vk.DestroyBuffer(self->device, XH_VK_HANDLE(VkBuffer, resource), self->callbacks);
    else
        self->vk.DestroyImage(self->device, XH_VK_HANDLE(VkImage, resource), self->callbacks);
}

static xh_result get_requirements(xh_allocator *allocator, xh_result result, xh_request *request,
                                  xh_requirements *requirements)
{
    const xh_result checked = xh_check_api(allocator, XH_API_VULKAN);
    return xh_get_requirements(allocator, checked != XH_OK ? checked : result, request, requirements);
}

/* A sparse resource may be larger than any memory object, so only the driver can judge its create info. */
static xh_result get_sparse_requirements(xh_allocator *allocator, xh_kind kind, const void *info,
                                         xh_requirements *requirements)
{
    if (requirements == NULL)
        return XH_FAIL_NULL("requirements");
    *requirements = (xh_requirements){0};
    xh_result result = xh_check_api(allocator, XH_API_VULKAN);
    if (result != XH_OK)
        return result;
    const xh_vk_allocator *self = xh_vk(allocator);
    VkBuffer buffer = VK_NULL_HANDLE;
    VkImage image = VK_NULL_HANDLE;
    result = kind == XH_KIND_BUFFER
                 ? xh_vk_check(self->vk.CreateBuffer(self->device, info, self->callbacks, &buffer), "vkCreateBuffer")
                 : xh_vk_check(self->vk.CreateImage(self->device, info, self->callbacks, &image), "vkCreateImage");
    if (result != XH_OK)
        return result;
    const uint64_t resource = kind == XH_KIND_BUFFER ? XH_VK_INTEGER(buffer) : XH_VK_INTEGER(image);
    xh_request request;
    xh_clear_request(&request, kind);
    xh_vk_query_requirements(self, kind, resource, &request);
    xh_vk_destroy_resource(allocator, kind, resource);
    *requirements = request.requirements;
    requirements->contents = kind == XH_KIND_BUFFER ? XH_CONTENTS_BUFFERS : XH_CONTENTS_TEXTURES;
    return XH_OK;
}

xh_result xh_vk_get_buffer_requirements(xh_allocator *allocator, const VkBufferCreateInfo *info,
                                        xh_requirements *requirements)
{
    if (info != NULL && info->sType == VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO && info->size != 0 &&
        (info->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT) != 0)
        return get_sparse_requirements(allocator, XH_KIND_BUFFER, info, requirements);
    xh_request request;
    return get_requirements(allocator, xh_vk_describe_buffer(info, &request), &request, requirements);
}

xh_result xh_vk_get_image_requirements(xh_allocator *allocator, const VkImageCreateInfo *info,
                                       xh_requirements *requirements)
{
    xh_request request;
    if (info == NULL || (info->flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT) == 0)
        return get_requirements(allocator, xh_vk_describe_image(info, &request), &request, requirements);
    /* The checks that need no device are those of an ordinary image. */
    VkImageCreateInfo ordinary = *info;
    ordinary.flags &= ~(VkImageCreateFlags)VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
    const xh_result result = xh_vk_describe_image(&ordinary, &request);
    return result == XH_OK ? get_sparse_requirements(allocator, XH_KIND_TEXTURE, info, requirements)
                           : get_requirements(allocator, result, &request, requirements);
}

static xh_result choose(xh_allocator *allocator, xh_result result, xh_request *request, const xh_allocation_desc *desc,
                        xh_memory_choice *choice)
{
    const xh_result checked = xh_check_api(allocator, XH_API_VULKAN);
    return xh_choose(allocator, checked != XH_OK ? checked : result, request, desc, choice);
}

xh_result xh_vk_choose_buffer_memory(xh_allocator *allocator, const VkBufferCreateInfo *info,
                                     const xh_allocation_desc *desc, xh_memory_choice *choice)
{
    xh_request request;
    return choose(allocator, xh_vk_describe_buffer(info, &request), &request, desc, choice);
}

xh_result xh_vk_choose_image_memory(xh_allocator *allocator, const VkImageCreateInfo *info,
                                    const xh_allocation_desc *desc, xh_memory_choice *choice)
{
    xh_request request;
    return choose(allocator, xh_vk_describe_image(info, &request), &request, desc, choice);
}

static xh_result describe_foreign(xh_allocator *allocator, xh_kind kind, uint64_t resource, xh_request *request)
{
    if (resource == 0)
        return XH_FAIL_NULL(kind == XH_KIND_BUFFER ? "buffer" : "image");
    xh_clear_request(request, XH_KIND_MEMORY);
    xh_vk_query_requirements(xh_vk(allocator), kind, resource, request);
    /* An image's tiling cannot be asked for. */
    request->requirements.contents = kind == XH_KIND_BUFFER ? XH_CONTENTS_BUFFERS : XH_CONTENTS_ANY;
    request->resource = resource;
    request->foreign_kind = kind;
    return XH_OK;
}

static xh_result allocate_for(xh_allocator *allocator, xh_kind kind, uint64_t resource, const xh_allocation_desc *desc,
                              xh_allocation **allocation)
{
    xh_request request;
    xh_result result = xh_begin_native_call(allocator, XH_API_VULKAN, allocation);
    if (result == XH_OK)
        result = describe_foreign(allocator, kind, resource, &request);
    return result == XH_OK ? xh_create(allocator, &request, desc, allocation) : result;
}

xh_result xh_vk_allocate_for_buffer(xh_allocator *allocator, VkBuffer buffer, const xh_allocation_desc *desc,
                                    xh_allocation **allocation)
{
    return allocate_for(allocator, XH_KIND_BUFFER, XH_VK_INTEGER(buffer), desc, allocation);
}

xh_result xh_vk_allocate_for_image(xh_allocator *allocator, VkImage image, const xh_allocation_desc *desc,
                                   xh_allocation **allocation)
{
    return allocate_for(allocator, XH_KIND_TEXTURE, XH_VK_INTEGER(image), desc, allocation);
}

static xh_result bind_foreign(xh_allocation *memory, uint64_t offset, xh_kind kind, uint64_t resource, const void *next)
{
    xh_result result = xh_check_native_handle(memory, XH_API_VULKAN, "bind to");
    if (result != XH_OK)
        return result;
    xh_allocator *allocator = xh_allocator_of(memory);
    xh_request request;
    result = describe_foreign(allocator, kind, resource, &request);
    if (result == XH_OK)
        result = xh_admit_tenant(memory, offset, &request);
    if (result != XH_OK)
        return result;
    return xh_vk_bind(xh_vk(allocator), kind, resource, &xh_block_of(memory)->memory, memory->range.offset + offset,
                      next);
}

xh_result xh_vk_bind_buffer(xh_allocation *memory, uint64_t offset, VkBuffer buffer, const void *next)
{
    return bind_foreign(memory, offset, XH_KIND_BUFFER, XH_VK_INTEGER(buffer), next);
}

xh_result xh_vk_bind_image(xh_allocation *memory, uint64_t offset, VkImage image, const void *next)
{
    return bind_foreign(memory, offset, XH_KIND_TEXTURE, XH_VK_INTEGER(image), next);
}

xh_result xh_vk_detach_resource(xh_allocation *allocation)
{
    const xh_result result = xh_check_handle(allocation, "detach the resource of");
    if (result != XH_OK || allocation->kind == XH_KIND_MEMORY)
        return result;
    return xh_belongs_to(allocation, XH_API_VULKAN) ? xh_detach_resource(allocation) : XH_ERROR_INVALID_ARGUMENT;
}

xh_result xh_vk_free_memory(xh_allocation *allocation)
{
    if (allocation == NULL || (xh_is_live(allocation) && allocation->kind == XH_KIND_MEMORY)) {
        xh_free(allocation);
        return XH_OK;
    }
    const xh_result result = xh_check_native_handle(allocation, XH_API_VULKAN, "free");
    return result == XH_OK ? xh_free_without_resource(allocation) : result;
}

static uint64_t resource_of(const xh_allocation *allocation, xh_kind kind)
{
    return xh_belongs_to(allocation, XH_API_VULKAN) && allocation->kind == kind ? xh_hand_out_resource(allocation) : 0;
}

VkBuffer xh_vk_buffer(const xh_allocation *allocation)
{
    return XH_VK_HANDLE(VkBuffer, resource_of(allocation, XH_KIND_BUFFER));
}

VkImage xh_vk_image(const xh_allocation *allocation)
{
    return XH_VK_HANDLE(VkImage, resource_of(allocation, XH_KIND_TEXTURE));
}
