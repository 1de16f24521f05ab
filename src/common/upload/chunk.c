#include "common/upload/chunk.h"

#include <string.h>

#include "common/os/platform_stream.h"

void xh_clear_depth_padding(const xh_chunk *chunk, uint8_t *staged)
{
    const xh_allocation *texture = chunk->allocation;
    if (texture->kind != XH_KIND_TEXTURE || texture->shape.texture.format != XH_FORMAT_D24_UNORM_S8_UINT ||
        chunk->box.plane != 0)
        return;
    for (uint64_t at = 3; at < chunk->size; at += 4)
        staged[at] = 0;
}

void xh_copy_volume(uint8_t *to, xh_pitches to_pitches, const uint8_t *from, xh_pitches from_pitches, xh_volume volume,
                    bool streams)
{
    if (to_pitches.row == volume.row_bytes && from_pitches.row == volume.row_bytes) {
        volume.row_bytes *= volume.rows;
        volume.rows = 1;
    }
    for (uint32_t slice = 0; slice < volume.slices; slice++) {
        for (uint32_t row = 0; row < volume.rows; row++) {
            uint8_t *target = to + slice * to_pitches.slice + row * to_pitches.row;
            const uint8_t *source = from + slice * from_pitches.slice + row * from_pitches.row;
            if (streams)
                xh_stream(target, source, (size_t)volume.row_bytes);
            else
                memcpy(target, source, (size_t)volume.row_bytes);
        }
    }
    if (streams)
        xh_end_streaming();
}
