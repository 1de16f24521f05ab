/* Defragmentation of resources that only their D3D12 description describes. Included by crossheap/d3d12.h. */
#ifndef CROSSHEAP_D3D12_DEFRAG_H
#define CROSSHEAP_D3D12_DEFRAG_H

#include "../defrag.h"

#ifdef __cplusplus
extern "C" {
#endif

struct xh_d3d12_resource_desc;

/* xh_remake_resource from the description that the resource was made with, in any initial state. Ownership and
 * threading are the same. XH_ERROR_CONFLICT if it describes another resource. */
XH_API xh_result xh_d3d12_remake_resource(xh_move *move, const struct xh_d3d12_resource_desc *resource);

#ifdef __cplusplus
}
#endif

#endif
