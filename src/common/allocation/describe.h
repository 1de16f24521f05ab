/* The start of a request. What the fast path needs is inline. */
#ifndef XH_COMMON_DESCRIBE_H
#define XH_COMMON_DESCRIBE_H

#include "common/device/device.h"
#include "common/util/error.h"

#define XH_FAIL_UNKNOWN(field, value)                                                                                  \
    XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s has the unknown value %d", field, (int)(value))

#define XH_FAIL_ALIGNMENT(field, value)                                                                                \
    XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is %" PRIu64 ", not a power of two", field, value)

static inline xh_gpu_use xh_buffer_use(xh_buffer_usage usage)
{
    return (usage & ~(uint32_t)(XH_BUFFER_COPY_SOURCE | XH_BUFFER_COPY_DESTINATION)) != 0 ? XH_GPU_USE_DIRECT
                                                                                          : XH_GPU_USE_COPIES;
}

static XH_ALWAYS_INLINE bool xh_is_valid_size(uint64_t size)
{
    return size - 1 < XH_MAX_SIZE / 2;
}

static XH_ALWAYS_INLINE xh_result xh_check_size(const char *field, uint64_t size)
{
    if (XH_UNLIKELY(size == 0))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is 0", field);
    if (XH_UNLIKELY(!xh_is_valid_size(size)))
        return XH_FAIL(XH_ERROR_TOO_LARGE, "%s is %" PRIu64 ", more than any device allows", field, size);
    return XH_OK;
}

/* This and its like fill in a cleared request. */
static XH_ALWAYS_INLINE xh_result xh_fill_buffer_request(const xh_buffer_desc *buffer, xh_request *request)
{
    if (XH_UNLIKELY(buffer == NULL))
        return XH_FAIL_NULL("buffer");
    request->shape.buffer.size = buffer->size;
    request->shape.buffer.usage = buffer->usage;
    if (XH_UNLIKELY(buffer->usage > XH_PLAIN_BUFFER_USAGE) &&
        xh_complete_buffer_usage(&request->shape.buffer.usage) != XH_OK)
        return XH_ERROR_INVALID_ARGUMENT;
    return xh_check_size("buffer.size", buffer->size);
}

/* `given` is valid. */
static XH_ALWAYS_INLINE xh_requirements xh_with_default_requirements(const xh_device_traits *device,
                                                                     const xh_requirements *given)
{
    return (xh_requirements){
        .size = given->size,
        .alignment = given->alignment != 0 ? given->alignment : device->default_alignment,
        .memory_types =
            device->types_by_contents[given->contents] & (given->memory_types != 0 ? given->memory_types : UINT32_MAX),
        .contents = given->contents,
    };
}

/* Checks the caller's requirements, and fills in their defaults. */
xh_result xh_resolve_requirements(const xh_device_traits *device, const xh_requirements *given,
                                  xh_requirements *resolved);

static XH_ALWAYS_INLINE xh_requirements xh_slice_requirements(xh_slice_rule rule, uint64_t size)
{
    return (xh_requirements){xh_align_up(size, rule.alignment), rule.alignment, rule.memory_types, XH_CONTENTS_BUFFERS};
}

/* These check a portable description and start a request from it. */
xh_result xh_describe_buffer(const xh_buffer_desc *buffer, xh_request *request);
xh_result xh_describe_texture(const xh_texture_desc *texture, xh_request *request);
xh_result xh_describe_memory(const xh_allocator *allocator, const xh_requirements *requirements, xh_request *request);

/* Takes the place of xh_prepare for a slice. */
xh_result xh_describe_slice(const xh_allocator *allocator, xh_request *request);

#endif
