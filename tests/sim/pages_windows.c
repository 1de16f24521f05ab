#include "driver.h"

#include <stdlib.h>
#include <windows.h>

uint8_t *sim_create_pages(uint64_t size)
{
    void *pages = VirtualAlloc(NULL, (SIZE_T)size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    if (!pages)
        abort();
    return pages;
}

void sim_destroy_pages(uint8_t *pages, uint64_t size)
{
    (void)size;
    if (pages)
        VirtualFree(pages, 0, MEM_RELEASE);
}
