#ifndef CROSSHEAP_D3D12_QUEUE_H
#define CROSSHEAP_D3D12_QUEUE_H

#include "../d3d12.h"

#endif
