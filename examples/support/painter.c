#include "painter.h"

#include <string.h>

painter_tile painter_get_tile(const xh_texture_desc *texture, uint64_t seed, uint32_t index)
{
    const uint32_t column = index % PAINTER_TILES, row = index / PAINTER_TILES;
    painter_tile tile = {texture->width * column / PAINTER_TILES, texture->height * row / PAINTER_TILES,
                         texture->width * (column + 1) / PAINTER_TILES, texture->height * (row + 1) / PAINTER_TILES};
    const uint64_t bits = (seed * PAINTER_TILES * PAINTER_TILES + index + 1) * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    for (int channel = 0; channel < 4; channel++) {
        tile.bytes[channel] = (uint8_t)(bits >> 8 * channel);
        tile.colour[channel] = (float)tile.bytes[channel] / 255;
    }
    return tile;
}

uint64_t painter_count_wrong(const xh_texture_desc *texture, uint64_t seed, const uint8_t *pixels)
{
    uint64_t wrong = 0;
    for (uint32_t i = 0; i < PAINTER_TILES * PAINTER_TILES; i++) {
        const painter_tile tile = painter_get_tile(texture, seed, i);
        for (size_t y = tile.top; y < tile.bottom; y++) {
            for (size_t x = tile.left; x < tile.right; x++)
                wrong += memcmp(pixels + 4 * (y * texture->width + x), tile.bytes, 4) != 0;
        }
    }
    return wrong;
}
