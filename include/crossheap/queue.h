#ifndef CROSSHEAP_QUEUE_H
#define CROSSHEAP_QUEUE_H

#include "base.h"

#endif
