#pragma once

#include "ferry/c/engine.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The bytes of a regular file, as a 1-D array; `ferry_buffer_view` gives any part of them any
/// layout. The file stays open while the buffer or its transfers live.
FerryCode ferry_open_file(FerryEngine* engine, const char* path, bool writable, FerryBuffer** file,
                          FerryStatus* status);
/// Likewise for writing, but makes the file if it is missing, and lengthens it with zeros to `size`
/// bytes. Unless it is `sparse`, the disk sets room aside for them at once.
FerryCode ferry_create_file(FerryEngine* engine, const char* path, size_t size, bool sparse,
                            FerryBuffer** file, FerryStatus* status);
/// Makes durable what `after`, and transfers that have completed, wrote to a file. It gives its
/// event as `ferry_submit` does.
FerryCode ferry_flush_file(FerryEngine* engine, const FerryBuffer* file, FerryEvent* const* after,
                           size_t after_count, FerryEvent** event, FerryStatus* status);

#ifdef __cplusplus
}
#endif
