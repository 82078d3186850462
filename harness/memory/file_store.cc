#include "harness/memory/file_store.h"

#include <fcntl.h>

#include <cstdlib>

#include "ferry/file.h"
#include "harness/support/input_error.h"

namespace ferry::harness {

FileStore::FileStore(const Machine& machine, std::int64_t size) : setup_(machine.setup()) {
  std::string path = setup_.directory + "/ferry-XXXXXX";
  try {
    file_ = Descriptor(checked(mkostemp(path.data(), O_CLOEXEC), "make a file"));
    const std::shared_ptr<const char> name(path.c_str(), unlink);
    buffer_ = create_file(machine.engine(), path, size);
  } catch (const Error& error) {
    throw InputError("in '{}': {}; choose another place with --directory", setup_.directory,
                     error.what());
  }
}

void FileStore::read(std::int64_t offset, std::span<std::byte> bytes) {
  move_all(bytes.size(), "read the file", [&](std::size_t done) {
    return pread(file_.number(), &bytes[done], bytes.size() - done, offset + done);
  });
}

void FileStore::write(std::int64_t offset, std::span<const std::byte> bytes) {
  move_all(bytes.size(), "write the file", [&](std::size_t done) {
    return pwrite(file_.number(), &bytes[done], bytes.size() - done, offset + done);
  });
}

void FileStore::flush() const { checked(fdatasync(file_.number()), "flush the file"); }

void FileStore::settle() const {
  // Only clean pages can be dropped, and a timed flush must not pay for earlier writes.
  if (setup_.cold || setup_.durable) flush();
  if (setup_.cold) posix_fadvise(file_.number(), 0, 0, POSIX_FADV_DONTNEED);
}

}  // namespace ferry::harness
