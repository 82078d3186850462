// The calls that share device memory between processes. An allocation moves into a file in memory
// when it is first shared, and other processes open that file through /proc.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "tests/emulation/grid.h"
#include "tests/emulation/machine.h"

namespace ferry::emulation {
namespace {

struct Handle {
  std::int64_t process;
  std::int64_t file;
  std::uint64_t inode;  ///< A file's number may be used again.
  std::int64_t device;
  std::size_t offset;  ///< Within the file.
  std::size_t size;
  std::array<std::uint64_t, 2> unused{};
};

struct stat status_of(int file) {
  struct stat status {};
  fstat(file, &status);
  return status;
}

void move_to_file(GuardedPages& pages, int file) {
  const auto page = static_cast<std::ptrdiff_t>(GuardedPages::page());
  const std::vector<std::byte> zeros(page);
  bool ok = ftruncate(file, pages.end() - pages.begin()) == 0;
  for (std::byte* at = pages.begin(); ok && at != pages.end(); at += page) {
    ok = std::memcmp(at, zeros.data(), page) == 0 ||
         pwrite(file, at, page, at - pages.begin()) == page;
  }
  if (!ok || !pages.map(file)) die("cannot move an allocation into shared memory");
}

/// Null if the handle's allocation has gone.
std::unique_ptr<GuardedPages> map_pages(const Handle& handle) {
  const std::string path =
      "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.file);
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  std::unique_ptr<GuardedPages> pages;
  const struct stat status = status_of(file);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (status.st_ino == handle.inode && handle.offset < size &&
      handle.size <= size - handle.offset) {
    pages = std::make_unique<GuardedPages>(size);
    if (!pages->map(file)) pages.reset();
  }
  close(file);
  return pages;
}

}  // namespace
}  // namespace ferry::emulation

inline namespace ferry_emulated_hip {

using namespace ferry::emulation;  // NOLINT(google-build-using-namespace)

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* address) {
  return call([&](Machine& m, Lock& lock) {
    const auto entry = m.allocations.find(static_cast<std::byte*>(address));
    if (entry == m.allocations.end()) return hipErrorInvalidValue;
    Allocation& allocation = entry->second;
    if (!allocation.device || allocation.opener) return hipErrorInvalidValue;
    if (m.devices[*allocation.device].crashed) return hipErrorLaunchFailure;
    if (allocation.file < 0) {
      // By the thread that runs all work, so that none touches the pages meanwhile.
      const std::shared_ptr<Stream> stream = m.add_stream(*allocation.device);
      stream->destroyed = true;
      const auto move = [&] {
        if (allocation.file >= 0) return;
        allocation.file = memfd_create("emulated device memory", MFD_CLOEXEC);
        allocation.pages->set_accessible(true);
        move_to_file(*allocation.pages, allocation.file);
        allocation.pages->set_accessible((m.mapped & allocation.realm()).any());
      };
      m.enqueue(*stream, {.clean_up = move});
      m.wait(lock, stream->tail());
    }
    const auto offset = static_cast<std::size_t>(entry->first - allocation.pages->begin());
    *handle = std::bit_cast<hipIpcMemHandle_t>(Handle{getpid(), allocation.file,
                                                      status_of(allocation.file).st_ino,
                                                      *allocation.device, offset, allocation.size});
    return hipSuccess;
  });
}

hipError_t hipIpcOpenMemHandle(void** address, hipIpcMemHandle_t bytes, unsigned flags) {
  return call([&](Machine& m, Lock&) {
    const auto handle = std::bit_cast<Handle>(bytes);
    if (m.use_device().crashed) return hipErrorLaunchFailure;
    if (flags != hipIpcMemLazyEnablePeerAccess || handle.process == getpid() || handle.device < 0 ||
        handle.device >= m.device_count ||
        (handle.device != current_device() && !m.peers_possible)) {
      return hipErrorInvalidValue;
    }
    auto entry = std::ranges::find_if(m.allocations, [&](const auto& other) {
      return other.second.inode == handle.inode && other.second.opener == current_device();
    });
    if (entry == m.allocations.end()) {
      std::unique_ptr<GuardedPages> pages = map_pages(handle);
      if (!pages) return hipErrorInvalidValue;
      pages->set_accessible(m.mapped[opened_by(current_device())]);
      std::byte* first = pages->begin() + handle.offset;
      Allocation opened{.size = handle.size,
                        .device = static_cast<int>(handle.device),
                        .pages = std::move(pages),
                        .on_device = first,
                        .inode = handle.inode,
                        .opener = current_device()};
      entry = m.allocations.emplace(first, std::move(opened)).first;
    }
    ++entry->second.opens;
    *address = entry->second.on_device;
    return hipSuccess;
  });
}

hipError_t hipIpcCloseMemHandle(void* address) {
  return sound_call([&](Machine& m, Lock& lock) {
    const auto entry = m.allocations.find(static_cast<std::byte*>(address));
    if (entry == m.allocations.end() || entry->second.opener != current_device()) {
      return hipErrorInvalidValue;
    }
    m.drain(lock, DeviceSet().set(current_device()));
    if (--entry->second.opens == 0) m.allocations.erase(entry);
    return hipSuccess;
  });
}

}  // namespace ferry_emulated_hip
