/* Draws a pattern into a render target on either API, as an engine would: with its own commands, and without waiting
 * for them. The pattern is a grid of tiles whose colours follow from a seed. */
#ifndef SUPPORT_PAINTER_H
#define SUPPORT_PAINTER_H

#include "d3d12_device.h"
#include "vulkan_device.h"

enum {
    PAINTER_TILES = 4, /* across and down */
    PAINTER_LISTS = 4, /* in flight */
};

typedef struct painter painter;
struct painter {
    /* Draws into an RGBA8_UNORM texture in XH_STATE_RENDER_TARGET, and leaves it in that state. */
    bool (*draw)(painter *self, xh_allocation *texture, uint64_t seed);
    /* An xh_texture_callback, with the painter as its context: destroys what `draw` keeps for a texture. */
    void (*forget)(void *self, xh_allocation *texture);
    /* Waits for its work. */
    void (*close)(painter *self);
};

/* `queue` wraps the device's main queue. Null on failure. */
painter *painter_open_vulkan(vulkan_device *device, xh_queue *queue);
painter *painter_open_d3d12(d3d12_device *device, xh_queue *queue);

typedef struct painter_tile {
    uint32_t left, top, right, bottom;
    uint8_t bytes[4];
    float colour[4];
} painter_tile;

/* `index` is below PAINTER_TILES squared. The texture must be at least PAINTER_TILES wide and high. */
painter_tile painter_get_tile(const xh_texture_desc *texture, uint64_t seed, uint32_t index);

/* How many of a texture's tightly packed pixels differ from the pattern. */
uint64_t painter_count_wrong(const xh_texture_desc *texture, uint64_t seed, const uint8_t *pixels);

#endif
