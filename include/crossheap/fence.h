#ifndef CROSSHEAP_FENCE_H
#define CROSSHEAP_FENCE_H

#include "base.h"

#endif
