/* The size, alignment and memory types of a resource. */
#ifndef XH_D3D12_REQUIREMENTS_H
#define XH_D3D12_REQUIREMENTS_H

#include "d3d12/device.h"

/* With request->supply set, it asks for neither tight nor small alignment. */
xh_result xh_d3d12_prepare(xh_allocator *allocator, xh_request *request);

#endif
