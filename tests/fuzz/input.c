#include "input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint8_t take_byte(input *in)
{
    if (in->left == 0)
        return 0;
    in->left--;
    return *in->bytes++;
}

bool take_bool(input *in)
{
    return take_byte(in) >= 0xE0;
}

uint64_t take_u64(input *in)
{
    const uint8_t form = take_byte(in);
    if (form < 0xF0)
        return form < 0x80 ? 0 : form < 0xB0 ? form % 4U : form - 0xB0U;
    if (form < 0xFC)
        return (UINT64_C(1) << take_byte(in) % 64) + form % 3U - 1;
    if (form == 0xFC)
        return UINT64_MAX - take_byte(in);
    uint64_t value = 0;
    for (int i = 0; i < (form == 0xFF ? 8 : 2); i++)
        value = value << 8 | take_byte(in);
    return value;
}

uint32_t take_u32(input *in)
{
    return (uint32_t)take_u64(in);
}

xh_buffer_desc take_buffer(input *in)
{
    xh_buffer_desc buffer = {take_u64(in) + 1};
    buffer.usage = take_u32(in);
    return buffer;
}

xh_texture_desc take_texture(input *in)
{
    xh_texture_desc texture = {0};
    texture.width = take_u32(in) + 4;
    texture.height = take_u32(in) + 4;
    texture.depth = take_u32(in);
    texture.layers = take_u32(in);
    texture.mips = take_u32(in);
    texture.samples = take_u32(in);
    texture.format = (xh_format)(take_u32(in) + 1);
    texture.usage = take_u32(in);
    texture.dimension = (xh_dimension)take_u32(in);
    return texture;
}

void report_finding(const char *what, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s does not hold. Last error: %s\n", file, line, what, xh_last_error());
    abort();
}

bool accepted(xh_result result)
{
    DEMAND(result != XH_ERROR_DRIVER && result != XH_ERROR_DEVICE_LOST && result != XH_ERROR_SYSTEM);
    DEMAND(result == XH_OK || (xh_last_error()[0] && !strchr(xh_last_error(), '\n')));
    return result == XH_OK;
}
