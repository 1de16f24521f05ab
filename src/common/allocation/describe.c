/* Checks of the portable descriptions that hold on every device. */
#include "common/allocation/describe_texture.h"

xh_result xh_describe_buffer(const xh_buffer_desc *buffer, xh_request *request)
{
    xh_clear_request(request, XH_KIND_BUFFER);
    return xh_fill_buffer_request(buffer, request);
}

xh_result xh_resolve_requirements(const xh_device_traits *device, const xh_requirements *given,
                                  xh_requirements *resolved)
{
    if (given == NULL)
        return XH_FAIL_NULL("requirements");
    if (!xh_is_power_of_two_or_zero(given->alignment))
        return XH_FAIL_ALIGNMENT("requirements.alignment", given->alignment);
    if ((uint32_t)given->contents >= XH_CONTENTS_COUNT)
        return XH_FAIL_UNKNOWN("requirements.contents", given->contents);
    if (device->types_by_contents[given->contents] == 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "requirements.contents must say buffers, textures or targets on heap tier 1");
    *resolved = xh_with_default_requirements(device, given);
    return xh_check_size("requirements.size", given->size);
}

xh_result xh_describe_memory(const xh_allocator *allocator, const xh_requirements *requirements, xh_request *request)
{
    xh_clear_request(request, XH_KIND_MEMORY);
    return xh_resolve_requirements(&allocator->device, requirements, &request->requirements);
}

xh_result xh_describe_texture(const xh_texture_desc *texture, xh_request *request)
{
    if (texture == NULL)
        return XH_FAIL_NULL("texture");
    xh_clear_request(request, XH_KIND_TEXTURE);
    return xh_is_flat(texture) ? xh_fill_flat_request(texture, request) : xh_fill_texture_request(*texture, request);
}

xh_result xh_describe_slice(const xh_allocator *allocator, xh_request *request)
{
    const xh_device_traits *device = &allocator->device;
    const xh_buffer_shape *buffer = &request->shape.buffer;
    if (request->kind != XH_KIND_BUFFER || request->native != NULL)
        return XH_FAIL(XH_ERROR_CONFLICT,
                       "desc.placement or desc.pool asks for a slice, which only xh_create_buffer makes");
    const xh_result result = xh_check_buffer_usage(device, buffer->usage);
    if (result != XH_OK)
        return result;
    request->requirements = xh_slice_requirements(xh_slice_rule_for(allocator, buffer->usage), buffer->size);
    request->use = xh_buffer_use(buffer->usage);
    return XH_OK;
}
