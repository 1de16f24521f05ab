/* Lists a folder, which C cannot do by itself. */
#ifndef SUPPORT_FOLDER_H
#define SUPPORT_FOLDER_H

#include <stdbool.h>

/* Calls `visit` with the path of each file in the folder that is not hidden, until it returns false. Returns whether
 * all went well; if the folder cannot be read, prints the cause. */
bool visit_files(const char *folder, bool (*visit)(void *context, const char *path), void *context);

#endif
