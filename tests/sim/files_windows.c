#include "files.h"

#include <stdlib.h>
#include <windows.h>

/* A view starts at a multiple of this. */
#define LABEL_BYTES 65536

static HANDLE handle_of(int file)
{
    return (HANDLE)(intptr_t)file;
}

int sim_create_file(sim_label label)
{
    const uint64_t size = LABEL_BYTES + label.size;
    HANDLE file =
        CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, (DWORD)(size >> 32), (DWORD)size, NULL);
    sim_label *view = file ? MapViewOfFile(file, FILE_MAP_WRITE, 0, 0, sizeof label) : NULL;
    if (!view)
        abort();
    *view = label;
    UnmapViewOfFile(view);
    return (int)(intptr_t)file;
}

bool sim_read_label(int file, uint32_t kind, sim_label *label)
{
    const sim_label *view = MapViewOfFile(handle_of(file), FILE_MAP_READ, 0, 0, sizeof *label);
    if (!view)
        return false;
    *label = *view;
    UnmapViewOfFile(view);
    return label->kind == kind;
}

void *sim_map_file(int file, uint64_t size)
{
    void *bytes = MapViewOfFile(handle_of(file), FILE_MAP_WRITE, 0, LABEL_BYTES, (SIZE_T)size);
    if (!bytes)
        abort();
    return bytes;
}

void sim_unmap_file(void *bytes, uint64_t size)
{
    (void)size;
    UnmapViewOfFile(bytes);
}

int sim_duplicate_file(int file)
{
    HANDLE process = GetCurrentProcess(), copy = NULL;
    const BOOL done = DuplicateHandle(process, handle_of(file), process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
    return done ? (int)(intptr_t)copy : -1;
}

void sim_close_file(int file)
{
    CloseHandle(handle_of(file));
}

int sim_create_sync_file(void)
{
    return (int)(intptr_t)CreateEventW(NULL, TRUE, FALSE, NULL);
}

void sim_signal_sync_file(int file)
{
    SetEvent(handle_of(file));
}

bool sim_has_signalled(int file)
{
    return WaitForSingleObject(handle_of(file), 0) == WAIT_OBJECT_0;
}
