#ifndef CROSSHEAP_VULKAN_QUEUE_H
#define CROSSHEAP_VULKAN_QUEUE_H

#include "../vulkan.h"

#endif
