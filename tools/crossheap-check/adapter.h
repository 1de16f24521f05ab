/* A device of either API, with all that it needs to send or receive pixels. */
#ifndef CHECK_ADAPTER_H
#define CHECK_ADAPTER_H

#include "api.h"

typedef struct endpoint {
    const graphics_api *api;
    void *device;
    xh_allocator *allocator;
    xh_queue *queue;
    xh_uploader *uploader;
} endpoint;

/* It has two devices, so that it can also share with itself. */
typedef struct adapter {
    char label[16]; /* such as "V1" */
    endpoint writer, reader;
} adapter;

/* Opens an API's adapter, counted from 1, and prints its description. On failure, prints the cause instead. */
bool open_adapter(const graphics_api *api, uint32_t number, adapter *opened);
void close_adapter(adapter *opened);

#endif
