/* The start of a request. Buffers and bare memory are inline, since they are on the fast path. */
#ifndef XH_COMMON_DESCRIBE_H
#define XH_COMMON_DESCRIBE_H

#include "common/error.h"
#include "common/state.h"

#define XH_ALL_BUFFER_USAGE 0x1FFU

#define XH_FAIL_UNKNOWN(field, value)                                                                                  \
    XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s has the unknown value %d", field, (int)(value))

#define XH_FAIL_ALIGNMENT(field, value)                                                                                \
    XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is %" PRIu64 ", not a power of two", field, value)

static inline xh_gpu_use xh_buffer_use(xh_buffer_usage usage)
{
    return (usage & ~(uint32_t)(XH_BUFFER_COPY_SOURCE | XH_BUFFER_COPY_DESTINATION)) != 0 ? XH_GPU_USE_DIRECT
                                                                                          : XH_GPU_USE_COPIES;
}

extern const xh_request xh_blank_request;

/* A copy from a constant, since compilers clear a struct of this size with a string instruction that is slow to start.
 */
static XH_ALWAYS_INLINE void xh_clear_request(xh_request *request, xh_kind kind)
{

    *request = xh_blank_request;
    request->kind = kind;
}

static XH_ALWAYS_INLINE xh_result xh_check_size(const char *field, uint64_t size)
{
    if (XH_UNLIKELY(size == 0))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is 0", field);
    if (XH_UNLIKELY(size > XH_MAX_SIZE / 2))
        return XH_FAIL(XH_ERROR_TOO_LARGE, "%s is %" PRIu64 ", more than any device allows", field, size);
    return XH_OK;
}

static XH_ALWAYS_INLINE xh_result xh_start_buffer_request(const xh_buffer_desc *buffer, xh_request *request)
{
    if (XH_UNLIKELY(buffer == NULL))
        return XH_FAIL_NULL("buffer");
    if (XH_UNLIKELY((buffer->usage & ~XH_ALL_BUFFER_USAGE) != 0))
        return XH_FAIL_UNKNOWN("buffer.usage", buffer->usage);
    xh_clear_request(request, XH_KIND_BUFFER);
    request->shape.buffer.size = buffer->size;
    request->shape.buffer.usage = buffer->usage;
    return xh_check_size("buffer.size", buffer->size);
}

static XH_ALWAYS_INLINE xh_result xh_resolve_requirements(const xh_device_traits *device, const xh_requirements *given,
                                                          xh_requirements *needs)
{
    if (XH_UNLIKELY(given == NULL))
        return XH_FAIL_NULL("requirements");
    if (XH_UNLIKELY(!xh_is_power_of_two_or_zero(given->alignment)))
        return XH_FAIL_ALIGNMENT("requirements.alignment", given->alignment);
    if (XH_UNLIKELY((uint32_t)given->contents >= XH_CONTENTS_COUNT))
        return XH_FAIL_UNKNOWN("requirements.contents", given->contents);
    const uint32_t types = device->types_by_contents[given->contents];
    if (XH_UNLIKELY(types == 0))
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "requirements.contents must say buffers, textures or targets on heap tier 1");
    needs->size = given->size;
    needs->alignment = given->alignment != 0 ? given->alignment : device->default_alignment;
    needs->memory_types = given->memory_types != 0 ? given->memory_types & types : types;
    needs->contents = given->contents;
    return xh_check_size("requirements.size", given->size);
}

static XH_ALWAYS_INLINE xh_result xh_start_memory_request(const xh_allocator *allocator,
                                                          const xh_requirements *requirements, xh_request *request)
{
    xh_clear_request(request, XH_KIND_MEMORY);
    return xh_resolve_requirements(&allocator->device, requirements, &request->needs);
}

/* Takes the place of xh_prepare for a slice. */
xh_result xh_describe_slice(const xh_allocator *allocator, xh_request *request);

#endif
