#ifndef CROSSHEAP_DUMP_H
#define CROSSHEAP_DUMP_H

#include "base.h"

#endif
