/* Messages of the Khronos layer under vkd3d that are not crossheap's doing. One is excused only after plain D3D12 calls
 * have drawn it on this very device, so a layer that is mended gets no excuse. They do nothing without that layer. */
#ifndef SUPPORT_KNOWN_MESSAGES_H
#define SUPPORT_KNOWN_MESSAGES_H

#include "fixture.h"

/* The layer misplaces the regions of a block-compressed texture, and sees a hazard between copies that do not meet. */
void excuse_hazards_between_blocks(fixture *r);

void end_excuse(void);

/* vkd3d lists a format that the driver has only with linear tiling, and then creates it with optimal tiling. */
bool runtime_creates_invalid_image(fixture *r, const D3D12_RESOURCE_DESC *desc);

#endif
