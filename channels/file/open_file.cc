#include "channels/file/open_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

namespace ferry::file {
namespace {

/// A file may grow by its own size, or by this much, and still be opened again at its addresses.
constexpr std::int64_t kLeastHeadroom = std::int64_t{1} << 30;

}  // namespace

void fail(std::string_view verb, const std::filesystem::path& path) {
  const std::string reason = std::generic_category().message(errno);
  throw Error(Code::io_error, "cannot " + std::string(verb) + ' ' + path.string() + ": " + reason);
}

// Without O_NONBLOCK, opening a pipe by mistake would wait for its other end.
Descriptor::Descriptor(const std::filesystem::path& path, int flags)
    : number_(TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666))) {
  if (number_ < 0) fail("open", path);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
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

void OpenFile::flush() {
  // Linux reports a lost write only once, so a later flush must not take its silence for success.
  if (flush_error_ == 0 && TEMP_FAILURE_RETRY(fdatasync(reader_.number())) != 0) {
    flush_error_ = errno;
  }
  errno = flush_error_;
  if (flush_error_ != 0) fail("flush", path_);
  if (name_is_durable_) return;
  const Descriptor folder(path_.parent_path(), O_RDONLY | O_DIRECTORY);
  if (TEMP_FAILURE_RETRY(fsync(folder.number())) != 0) fail("flush", path_.parent_path());
  name_is_durable_ = true;
}

}  // namespace ferry::file
