/* The keyed mutexes of imported D3D11 textures, which a hand-over's submit takes or gives up. */
#ifndef XH_VULKAN_KEYED_MUTEX_H
#define XH_VULKAN_KEYED_MUTEX_H

#include "common/share/fence.h"

typedef struct xh_vk_keyed_mutexes xh_vk_keyed_mutexes;

/* Chains them to the hand-over's submit. Gives null if no item has one. */
xh_result xh_vk_list_keyed_mutexes(const xh_handover_desc *handover, xh_handover direction,
                                   xh_vk_keyed_mutexes **mutexes);

/* After the submit. Null is ignored. */
void xh_vk_free_keyed_mutexes(const xh_handover_desc *handover, xh_vk_keyed_mutexes *mutexes);

#endif
