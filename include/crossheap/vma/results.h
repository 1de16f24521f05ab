/* Part of <crossheap/vma.h>: crossheap's results as VkResult, and saying why a call was refused. */
#ifndef CROSSHEAP_VMA_RESULTS_H
#define CROSSHEAP_VMA_RESULTS_H

static void xh_vma_report(const char *line)
{
    (void)line;
    XH_VMA_REPORT(line);
#ifdef VMA_DEBUG_LOG_FORMAT
    VMA_DEBUG_LOG_FORMAT("%s", line);
#endif
}

static VkResult xh_vma_refuse(VkResult result, const char *reason)
{
    xh_vma_report(reason);
    return result;
}

/* Programs expect to run out of memory, and to ask for a memory type that is not there. All else is reported. */
static VkResult xh_vma_failure(xh_result result)
{
    switch (result) {
    case XH_ERROR_OUT_OF_DEVICE_MEMORY:
    case XH_ERROR_OVER_BUDGET:
    case XH_ERROR_NO_SPACE:
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    case XH_ERROR_TOO_MANY_OBJECTS:
        return VK_ERROR_TOO_MANY_OBJECTS;
    case XH_ERROR_OUT_OF_HOST_MEMORY:
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    case XH_ERROR_NO_SUITABLE_MEMORY:
        return VK_ERROR_FEATURE_NOT_PRESENT;
    case XH_ERROR_DEVICE_LOST:
        return VK_ERROR_DEVICE_LOST;
    case XH_ERROR_TOO_LARGE:
        return xh_vma_refuse(VK_ERROR_OUT_OF_DEVICE_MEMORY, xh_last_error());
    case XH_ERROR_CONFLICT:
    case XH_ERROR_IN_USE:
        return xh_vma_refuse(VK_ERROR_FEATURE_NOT_PRESENT, xh_last_error());
    case XH_ERROR_INVALID_ARGUMENT:
    case XH_ERROR_OUT_OF_RANGE:
    case XH_ERROR_UNSUPPORTED:
        return xh_vma_refuse(VK_ERROR_INITIALIZATION_FAILED, xh_last_error());
    case XH_ERROR_UNSUPPORTED_FORMAT:
        return xh_vma_refuse(VK_ERROR_FORMAT_NOT_SUPPORTED, xh_last_error());
    case XH_ERROR_NOT_MAPPABLE:
        return xh_vma_refuse(VK_ERROR_MEMORY_MAP_FAILED, xh_last_error());
    case XH_ERROR_INVALID_HANDLE:
        return xh_vma_refuse(XH_VMA_ERROR_INVALID_EXTERNAL_HANDLE, xh_last_error());
    default:
        return xh_vma_refuse(XH_VMA_ERROR_UNKNOWN, xh_last_error());
    }
}

static inline VkResult xh_vma_result(xh_result result)
{
    return result == XH_OK ? VK_SUCCESS : xh_vma_failure(result);
}

/* For a function of VMA that has no result to fail with. */
static inline void xh_vma_expect(xh_result result)
{
    if (result == XH_OK)
        return;
    xh_vma_report(xh_last_error());
    VMA_ASSERT(result == XH_OK && "a call failed, and XH_VMA_REPORT was told why");
}

#endif
