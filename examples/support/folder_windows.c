#include "folder.h"

#include <stdio.h>
#include <windows.h>

bool visit_files(const char *folder, bool (*visit)(void *context, const char *path), void *context)
{
    char path[2 * MAX_PATH + 2];
    WIN32_FIND_DATAA entry;
    snprintf(path, sizeof(path), "%s/*", folder);
    HANDLE listing = FindFirstFileA(path, &entry);
    if (listing == INVALID_HANDLE_VALUE) {
        fprintf(stderr, "%s: cannot list the folder (error %lu)\n", folder, GetLastError());
        return false;
    }
    bool ok = true;
    do {
        snprintf(path, sizeof(path), "%s/%s", folder, entry.cFileName);
        if (entry.cFileName[0] != '.' && !(entry.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_HIDDEN)))
            ok = visit(context, path);
    } while (ok && FindNextFileA(listing, &entry));
    FindClose(listing);
    return ok;
}
