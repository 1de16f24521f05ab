#include "common/device/device.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/util/error.h"

xh_slice_rule xh_slice_rule_for(const xh_allocator *allocator, xh_buffer_usage usage)
{
    return (xh_slice_rule){(uint32_t)xh_usage_alignment(&allocator->device, usage),
                           allocator->backend->slice_memory_types(allocator, usage)};
}

xh_result xh_check_api(const xh_allocator *allocator, xh_api api)
{
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    if (allocator->device.info.api != api)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "allocator is not a %s allocator",
                       api == XH_API_VULKAN ? "Vulkan" : "D3D12");
    return XH_OK;
}

void xh_log(const xh_allocator *allocator, xh_log_level level, const char *format, ...)
{
    if (allocator->settings.log == NULL)
        return;
    char message[XH_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    xh_tidy_message(message);
    allocator->settings.log(allocator->settings.context, level, message);
}
