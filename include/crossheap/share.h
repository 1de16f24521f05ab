#ifndef CROSSHEAP_SHARE_H
#define CROSSHEAP_SHARE_H

#include "base.h"

#endif
