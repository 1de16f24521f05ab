#ifndef CROSSHEAP_DEFRAG_H
#define CROSSHEAP_DEFRAG_H

#include "base.h"

#endif
