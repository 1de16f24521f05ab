/* What a device can do with a format. It asks as creation does, so the two cannot disagree. */
#include "common/util/error.h"
#include "common/util/format.h"
#include "crossheap/alias.h"

#define MAX_SAMPLES 64

/* Adds `bit` to `bits` if the device takes such a texture. Fails only if it could not tell. */
static xh_result try_texture(xh_allocator *allocator, xh_format format, xh_texture_usage usage, uint32_t samples,
                             uint32_t bit, uint32_t *bits)
{
    const xh_texture_desc texture = {.width = 4, .height = 4, .samples = samples, .format = format, .usage = usage};
    xh_requirements unused;
    const xh_result result = xh_get_texture_requirements(allocator, &texture, &unused);
    *bits |= result == XH_OK ? bit : 0;
    return result == XH_ERROR_UNSUPPORTED_FORMAT ? XH_OK : result;
}

xh_result xh_get_format_support(xh_allocator *allocator, xh_format format, xh_format_support *support)
{
    if (support == NULL)
        return XH_FAIL_NULL("support");
    *support = (xh_format_support){0};
    if (xh_format_info_of(format) == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "format is %d, which is no format", (int)format);
    xh_format_support found = {0};
    xh_result result = XH_OK;
    for (uint32_t usage = XH_TEXTURE_SAMPLED; result == XH_OK && usage <= XH_TEXTURE_DEPTH_STENCIL; usage *= 2)
        result = try_texture(allocator, format, usage, 1, usage, &found.usage);
    const xh_texture_usage target = found.usage & (XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_DEPTH_STENCIL);
    found.sample_counts = found.usage != 0 ? 1 : 0;
    for (uint32_t samples = 2; result == XH_OK && target != 0 && samples <= MAX_SAMPLES; samples *= 2)
        result = try_texture(allocator, format, target, samples, samples, &found.sample_counts);
    if (result == XH_OK)
        *support = found;
    return result;
}
