#ifndef CROSSHEAP_D3D12_SHARE_H
#define CROSSHEAP_D3D12_SHARE_H

#include "../d3d12.h"

#endif
