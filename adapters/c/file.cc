#include "ferry/file.h"

#include "adapters/c/handles.h"

using namespace ferry;
using namespace ferry::c;

FerryCode ferry_open_file(FerryEngine* engine, const char* path, bool writable, FerryBuffer** file,
                          FerryStatus* status) {
  return make(file, "file", status, [&] {
    return open_file(engine_of(engine), &need(path, "path"),
                     writable ? Access::read_write : Access::read);
  });
}

FerryCode ferry_create_file(FerryEngine* engine, const char* path, size_t size, bool sparse,
                            FerryBuffer** file, FerryStatus* status) {
  return make(file, "file", status, [&] {
    return create_file(engine_of(engine), &need(path, "path"), size,
                       sparse ? Space::sparse : Space::preallocated);
  });
}

FerryCode ferry_flush_file(FerryEngine* engine, const FerryBuffer* file, FerryEvent* const* after,
                           size_t after_count, FerryEvent** event, FerryStatus* status) {
  return start(event, status, [&] {
    return flush_file(engine_of(engine), need(file, "file").buffer,
                      events_of(after, after_count, "after"));
  });
}
