#include "folder.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

bool visit_files(const char *folder, bool (*visit)(void *context, const char *path), void *context)
{
    DIR *listing = opendir(folder);
    if (listing == NULL) {
        perror(folder);
        return false;
    }
    bool ok = true;
    for (const struct dirent *entry = readdir(listing); ok && entry != NULL; entry = readdir(listing)) {
        char path[PATH_MAX + sizeof(entry->d_name) + 1];
        struct stat status;
        snprintf(path, sizeof(path), "%s/%s", folder, entry->d_name);
        /* One that cannot be examined is visited, so that opening it gives the reason. */
        if (entry->d_name[0] != '.' && (stat(path, &status) != 0 || S_ISREG(status.st_mode)))
            ok = visit(context, path);
    }
    closedir(listing);
    return ok;
}
