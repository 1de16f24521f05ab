#ifndef CROSSHEAP_FRAME_H
#define CROSSHEAP_FRAME_H

#include "base.h"

#endif
