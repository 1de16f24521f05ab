#include "driver.h"

#include <stdlib.h>
#include <sys/mman.h>

uint8_t *sim_create_pages(uint64_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        abort();
    /* A huge page would turn one touched byte into 2 MiB. */
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

void sim_destroy_pages(uint8_t *pages, uint64_t size)
{
    if (pages)
        munmap(pages, size);
}
