#include "tests/channels/file/system_calls.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <vector>

namespace ferry::test {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): the calls have no other way
// here
std::atomic<SystemCalls*> watcher = nullptr;

/// Calls the system's function of that name, unless this is the call to fail.
template <class Function, class... Arguments>
auto pass_on(const char* name, std::atomic<std::int64_t> SystemCalls::*tally,
             Arguments... arguments) {
  auto* real = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  using Result = decltype(real(arguments...));
  if (SystemCalls* calls = watcher.load()) {
    if (calls->calls++ == calls->failing_call) {
      errno = calls->error;
      return Result{-1};
    }
    if (tally != nullptr) ++(calls->*tally);
  }
  return real(arguments...);
}

ssize_t move_bytes(bool reads, int file, const iovec* pieces, int count, off_t offset) {
  SystemCalls* calls = watcher.load();
  std::vector<iovec> allowed;
  std::size_t left = calls != nullptr ? calls->most_bytes.load() : SIZE_MAX;
  for (int i = 0; i < count && left != 0; ++i) {
    allowed.push_back({pieces[i].iov_base, std::min(pieces[i].iov_len, left)});
    left -= allowed.back().iov_len;
  }
  const ssize_t done = pass_on<decltype(preadv)>(
      reads ? "preadv" : "pwritev", reads ? &SystemCalls::reads : &SystemCalls::writes, file,
      allowed.data(), static_cast<int>(allowed.size()), offset);
  if (calls != nullptr && !reads && done > 0) calls->bytes_written += done;
  return done;
}

}  // namespace

SystemCalls::SystemCalls() { watcher.store(this); }
SystemCalls::~SystemCalls() { watcher.store(nullptr); }

}  // namespace ferry::test

using ferry::test::move_bytes;
using ferry::test::pass_on;
using ferry::test::SystemCalls;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,cert-dcl50-cpp)
ssize_t preadv(int file, const iovec* pieces, int count, off_t offset) {
  return move_bytes(true, file, pieces, count, offset);
}
ssize_t pwritev(int file, const iovec* pieces, int count, off_t offset) {
  return move_bytes(false, file, pieces, count, offset);
}
ssize_t pread(int file, void* bytes, size_t size, off_t offset) {
  const iovec piece{bytes, size};
  return move_bytes(true, file, &piece, 1, offset);
}
ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  const iovec piece{const_cast<void*>(bytes), size};
  return move_bytes(false, file, &piece, 1, offset);
}
ssize_t process_vm_readv(pid_t process, const iovec* to, unsigned long to_count, const iovec* from,
                         unsigned long from_count, unsigned long flags) noexcept {
  const ssize_t done = pass_on<ssize_t(pid_t, const iovec*, unsigned long, const iovec*,
                                       unsigned long, unsigned long)>(
      "process_vm_readv", &SystemCalls::writes, process, to, to_count, from, from_count, flags);
  SystemCalls* calls = ferry::test::watcher.load();
  if (calls != nullptr && done > 0) calls->bytes_written += done;
  return done;
}
int fdatasync(int file) {
  return pass_on<decltype(fsync)>("fdatasync", &SystemCalls::flushes, file);
}
int fsync(int file) { return pass_on<decltype(fsync)>("fsync", &SystemCalls::flushes, file); }
int fallocate(int file, int mode, off_t offset, off_t size) {
  return pass_on<decltype(fallocate)>("fallocate", nullptr, file, mode, offset, size);
}
int ftruncate(int file, off_t size) noexcept {
  return pass_on<decltype(ftruncate)>("ftruncate", nullptr, file, size);
}
int fstat(int file, struct stat* status) noexcept {
  return pass_on<decltype(fstat)>("fstat", nullptr, file, status);
}
int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return pass_on<decltype(open)>("open", nullptr, path, flags, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,cert-dcl50-cpp)
