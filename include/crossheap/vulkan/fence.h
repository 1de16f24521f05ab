#ifndef CROSSHEAP_VULKAN_FENCE_H
#define CROSSHEAP_VULKAN_FENCE_H

#include "../vulkan.h"

#endif
