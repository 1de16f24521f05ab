#ifndef CROSSHEAP_UPLOAD_H
#define CROSSHEAP_UPLOAD_H

#include "base.h"

#endif
