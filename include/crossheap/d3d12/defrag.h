/* Defragmentation of resources that only their D3D12 description describes. Include <crossheap/d3d12.h>, which
 * declares the D3D12 types and then brings this in. */
#ifndef CROSSHEAP_D3D12_DEFRAG_H
#define CROSSHEAP_D3D12_DEFRAG_H

#include "../defrag.h"

#ifdef __cplusplus
extern "C" {
#endif

/* xh_remake_resource from the description that the resource was made with, in any initial state. Ownership and
 * threading are the same. XH_ERROR_CONFLICT if it describes another resource. */
XH_API xh_result xh_d3d12_remake_resource(xh_move *move, const xh_d3d12_resource_desc *resource);

#ifdef __cplusplus
}
#endif

#endif
