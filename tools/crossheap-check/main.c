/* crossheap-check: lists this machine's adapters, passes pixels between each pair, and reports what works. */
#include "system.h"
#include "table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ADAPTERS = 64,
    EXIT_USAGE = 2,
};

static const char usage[] =
    "usage: crossheap-check\n"
    "Lists each Vulkan and D3D12 adapter, and sends two frames of each common format from each to each.\n"
    "  ok    every byte arrived\n"
    "  no    crossheap refuses this beforehand, for the reason in the note\n"
    "  FAIL  it should have worked. Please report it, with the whole output\n"
    "The last column is the route that a frame stream took: shared textures, host pages, or copies by the CPU.\n"
    "The exit status is 1 after a FAIL or with no adapter, else 0.\n";

static uint32_t open_adapters(const graphics_api *api, adapter *adapters, uint32_t room)
{
    const uint32_t listed = api->count_adapters();
    uint32_t opened = 0;
    if (listed == 0)
        printf("%s lists no adapter.\n\n", api->name);
    for (uint32_t number = 1; number <= listed && opened < room; number++)
        opened += open_adapter(api, number, &adapters[opened]);
    return opened;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        const bool wants_help = argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0);
        fputs(usage, wants_help ? stdout : stderr);
        return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
    }
    /* If a driver crashes, the report still shows where. */
    setvbuf(stdout, NULL, _IONBF, 0);
    merge_error_output();
    printf("crossheap %d.%d.%d, %d-bit, built with " COMPILER ", on ", XH_VERSION_MAJOR, XH_VERSION_MINOR,
           XH_VERSION_PATCH, (int)sizeof(void *) * 8);
    print_system();
    puts("\n");

    static adapter adapters[MAX_ADAPTERS];
    uint32_t count = 0;
#if XH_VULKAN
    count += open_adapters(&vulkan_api, adapters, MAX_ADAPTERS);
#endif
#if XH_D3D12
    count += open_adapters(&d3d12_api, adapters + count, MAX_ADAPTERS - count);
#endif
    if (count == 0) {
        puts("No adapter could be opened. Is a GPU driver installed?");
        return EXIT_FAILURE;
    }

    const verdict worst = print_table(adapters, count);
    if (worst == STUCK) {
        puts("The GPU did not finish, so the rest was not tried. Please report this, with the whole output.");
        _Exit(EXIT_FAILURE); /* closing the devices would wait for it */
    }
    puts(worst == BROKEN ? "Something failed that should work. Please report this, with the whole output."
                         : "Everything that crossheap offers on this machine works.");
    while (count > 0)
        close_adapter(&adapters[--count]);
    return worst == BROKEN ? EXIT_FAILURE : EXIT_SUCCESS;
}
