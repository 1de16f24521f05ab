#ifndef ENGINE_REQUIRE_H
#define ENGINE_REQUIRE_H

#include <crossheap/crossheap.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))

static void give_up(const char *condition)
{
    fprintf(stderr, "failed: %s\n%s\n", condition, xh_last_error());
    exit(EXIT_FAILURE);
}

#endif
