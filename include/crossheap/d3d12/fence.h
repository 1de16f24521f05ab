#ifndef CROSSHEAP_D3D12_FENCE_H
#define CROSSHEAP_D3D12_FENCE_H

#include "../d3d12.h"

#endif
