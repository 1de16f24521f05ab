/* Binary semaphores that stand for Linux's sync files. */
#ifndef XH_VULKAN_SYNC_FILE_H
#define XH_VULKAN_SYNC_FILE_H

#include "common/share/fence.h"

extern const xh_sync_file_backend xh_vk_sync_files;

#endif
