/* The one file of a program that includes the header, here with its reports and assertions counted. */
#include "fixture.h"

#define XH_VMA_REPORT(line) note_report(line)
#define VMA_ASSERT(condition) (noted.assertions += !(condition))
#include <crossheap/vma.h>
