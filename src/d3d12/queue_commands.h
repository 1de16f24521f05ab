/* Recording barriers and copies. */
#ifndef XH_D3D12_QUEUE_COMMANDS_H
#define XH_D3D12_QUEUE_COMMANDS_H

#include "d3d12/queue.h"

xh_result xh_d3d12_check_copy(const xh_queue *queue, const xh_allocation *allocation, bool is_written);
bool xh_d3d12_announce(xh_commands *commands, xh_resource resource);
void xh_d3d12_record_barriers(xh_commands *commands, const xh_barrier *barriers, size_t count);
void xh_d3d12_copy_bytes(xh_commands *commands, const xh_byte_copy *copy);
void xh_d3d12_copy_texels(xh_commands *commands, const xh_texel_copy *copy);
void xh_d3d12_copy_region(xh_commands *commands, const xh_region_copy *copy);
void xh_d3d12_copy_texture(xh_commands *commands, xh_resource source, xh_resource destination);

/* Whether a resource is in COMMON between any two lists of this queue. */
bool xh_d3d12_decays(const xh_queue *queue, const xh_allocation *allocation);

/* Ends a list with its tracked textures in COMMON, where Windows would put them and vkd3d would not. */
void xh_d3d12_decay_textures(xh_commands *commands);

#endif
