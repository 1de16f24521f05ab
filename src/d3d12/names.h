/* Names for PIX, RenderDoc and the debug layer. */
#ifndef XH_D3D12_NAMES_H
#define XH_D3D12_NAMES_H

#include "d3d12/device.h"

/* What the runtime takes a WCHAR to be. Outside Windows, DirectX-Headers declares a wchar_t, which is the width that
 * xh_d3d12_create_device gives to vkd3d; vkd3d-proton always reads UTF-16. */
#ifdef XH_VKD3D_PROTON
typedef uint16_t xh_d3d12_character;
#else
typedef WCHAR xh_d3d12_character;
#endif

/* For xh_backend. */
void xh_d3d12_name_object(xh_allocator *allocator, xh_kind kind, uint64_t object, const char *name);

#endif
