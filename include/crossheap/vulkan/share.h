#ifndef CROSSHEAP_VULKAN_SHARE_H
#define CROSSHEAP_VULKAN_SHARE_H

#include "../vulkan.h"

#endif
