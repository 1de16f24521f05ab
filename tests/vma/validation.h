/* The fixture's rule on the validation layer, for the program in C++, which cannot include the fixture. */
#ifndef VMA_VALIDATION_H
#define VMA_VALIDATION_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

bool can_validate(void);

#ifdef __cplusplus
}
#endif

#endif
