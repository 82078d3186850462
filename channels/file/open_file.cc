#include "channels/file/open_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "channels/file/tuning.h"

namespace ferry::file {
namespace {

/// A file may grow by its own size, or by this much, and still be opened again at its addresses.
constexpr std::int64_t kLeastHeadroom = std::int64_t{1} << 30;

/// Whether every writer of the file shares one page cache. Elsewhere, a mapped page that is sent
/// back whole could undo what another machine wrote to its gaps.
bool is_local(const Descriptor& file) {
  constexpr std::array<std::int64_t, 5> kLocal{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                               TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC};
  struct statfs system {};
  return fstatfs(file.number(), &system) == 0 && std::ranges::count(kLocal, system.f_type) != 0;
}

}  // namespace

void fail(std::string_view verb, const std::filesystem::path& path) {
  const std::string reason = std::generic_category().message(errno);
  throw Error(Code::io_error, "cannot " + std::string(verb) + ' ' + path.string() + ": " + reason);
}

// Without O_NONBLOCK, opening a pipe by mistake would wait for its other end.
Descriptor open_path(const std::filesystem::path& path, int flags) {
  Descriptor opened(TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)));
  if (opened.number() < 0) fail("open", path);
  return opened;
}

OpenFile::Lock::Lock(const OpenFile& file, Range bytes) : file_(file), bytes_(bytes) {
  if (!set(F_WRLCK)) fail("lock, for a reduction that is not `exclusive`,", file.path_);
}

OpenFile::Lock::~Lock() { set(F_UNLCK); }

bool OpenFile::Lock::set(int type) const {
  struct flock range {};
  range.l_type = static_cast<decltype(range.l_type)>(type);
  range.l_start = bytes_.begin;
  range.l_len = bytes_.end - bytes_.begin;
  return TEMP_FAILURE_RETRY(fcntl(file_.writer_.load(), F_OFD_SETLKW, &range)) == 0;
}

OpenFile::OpenFile(const std::filesystem::path& path, std::int64_t size)
    : path_(path), addresses_(static_cast<std::size_t>(size + std::max(size, kLeastHeadroom))) {}

void OpenFile::add(Descriptor descriptor, Access access, std::int64_t size) {
  if (std::cmp_greater(size, addresses_.size())) {
    throw Error(Code::limit_exceeded,
                path_.string() + " has grown to " + std::to_string(size) +
                    " bytes, but its buffers leave room for " + std::to_string(addresses_.size()) +
                    "; drop them first, or create the file at its final size");
  }
  size_.store(std::max(size_.load(), size));
  const int number = descriptor.number();
  const bool first_writer = access == Access::read_write && writer_.load() < 0;
  if (reader_.number() < 0) {
    is_local_.store(is_local(descriptor));
    reader_ = std::move(descriptor);
  } else if (first_writer) {
    later_writer_ = std::move(descriptor);
  }
  if (first_writer) writer_.store(number);
}

std::int64_t OpenFile::present_size() const {
  struct stat status {};
  if (fstat(reader_.number(), &status) != 0) fail("examine", path_);
  return status.st_size;
}

void OpenFile::fail_as_short(std::int64_t end) const {
  throw Error(Code::io_error, path_.string() + " was cut short: it has " +
                                  std::to_string(present_size()) +
                                  " bytes, but the transfer needs " + std::to_string(end));
}

void OpenFile::check_reach(std::int64_t end, Direction direction) const {
  if (end > size_.load()) {
    throw Error(Code::invalid_argument, "a view reaches to byte " + std::to_string(end) + " of " +
                                            path_.string() + ", which was opened with " +
                                            std::to_string(size_.load()));
  }
  if (direction == Direction::read) return;
  if (writer_.load() < 0) {
    throw Error(Code::invalid_argument, path_.string() + " was not opened for writing");
  }
  if (end > present_size()) fail_as_short(end);
}

void OpenFile::move(Direction direction, std::int64_t offset, std::span<iovec> pieces) const {
  const bool reads = direction == Direction::read;
  const int number = reads ? reader_.number() : writer_.load();
  while (!pieces.empty()) {
    const auto count = static_cast<int>(pieces.size());
    const auto [first, size] = pieces[0];
    // The calls for one piece are a fifth quicker on short runs.
    const ssize_t done =
        count == 1
            ? (reads ? pread(number, first, size, offset) : pwrite(number, first, size, offset))
            : (reads ? preadv : pwritev)(number, pieces.data(), count, offset);
    if (done < 0 && errno == EINTR) continue;
    if (done == 0 && reads) {
      for (const iovec& piece : pieces) offset += static_cast<std::int64_t>(piece.iov_len);
      fail_as_short(offset);
    }
    if (done == 0) errno = ENOSPC;
    if (done <= 0) fail(reads ? "read" : "write", path_);
    offset += done;
    auto left = static_cast<std::size_t>(done);
    for (; !pieces.empty() && left >= pieces[0].iov_len; pieces = pieces.subspan(1)) {
      left -= pieces[0].iov_len;
    }
    if (left != 0) {
      pieces[0] = {static_cast<std::byte*>(pieces[0].iov_base) + left, pieces[0].iov_len - left};
    }
  }
}

void OpenFile::scatter(std::span<std::byte> bytes, std::span<const Range> runs) const {
  const bool crowded = kFileTuning.is_crowded(static_cast<double>(runs.size()),
                                              static_cast<double>(runs.back().end - runs[0].begin));
  if (crowded && is_local_.load() && scatter_by_mapping(bytes, runs)) return;
  // If the mapping failed, these calls succeed or tell why.
  for (const Range run : runs) {
    iovec piece{bytes.data(), static_cast<std::size_t>(run.end - run.begin)};
    bytes = bytes.subspan(piece.iov_len);
    move(Direction::write, run.begin, {&piece, 1});
  }
}

// The kernel makes the stores, so a full disk or a file that was cut short fails a call, where a
// store of this process's own would raise SIGBUS.
bool OpenFile::scatter_by_mapping(std::span<std::byte> bytes, std::span<const Range> runs) const {
  // A folio of the page cache takes one fault if it is mapped whole, and otherwise one a page.
  constexpr std::int64_t kFolio = std::int64_t{2} << 20;
  const std::int64_t start = runs[0].begin / kFolio * kFolio;
  const auto length =
      static_cast<std::size_t>((runs.back().end - start + kFolio - 1) / kFolio * kFolio);
  void* const mapping = mmap(nullptr, length, PROT_WRITE, MAP_SHARED, writer_.load(), start);
  if (mapping == MAP_FAILED) return false;
  std::array<iovec, 256> places;
  while (!runs.empty()) {
    const std::size_t count = std::min(runs.size(), places.size());
    iovec source{bytes.data(), 0};
    for (std::size_t i = 0; i < count; ++i) {
      places[i] = {static_cast<std::byte*>(mapping) + (runs[i].begin - start),
                   static_cast<std::size_t>(runs[i].end - runs[i].begin)};
      source.iov_len += places[i].iov_len;
    }
    const ssize_t done = process_vm_readv(gettid(), places.data(), count, &source, 1, 0);
    if (std::cmp_not_equal(done, source.iov_len)) break;
    bytes = bytes.subspan(source.iov_len);
    runs = runs.subspan(count);
  }
  munmap(mapping, length);
  return runs.empty();
}

void OpenFile::flush() {
  // Linux reports a lost write only once, so a later flush must not take its silence for success.
  if (flush_error_ == 0 && TEMP_FAILURE_RETRY(fdatasync(reader_.number())) != 0) {
    flush_error_ = errno;
  }
  errno = flush_error_;
  if (flush_error_ != 0) fail("flush", path_);
  if (name_is_durable_) return;
  const Descriptor folder = open_path(path_.parent_path(), O_RDONLY | O_DIRECTORY);
  if (TEMP_FAILURE_RETRY(fsync(folder.number())) != 0) fail("flush", path_.parent_path());
  name_is_durable_ = true;
}

}  // namespace ferry::file
