#include "channels/file/plugin.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <string>

#include "channels/file/channels.h"
#include "ferry/file.h"
#include "ferry/limits.h"

namespace ferry::file {
namespace {

struct stat examine(const Descriptor& descriptor, const std::filesystem::path& path) {
  struct stat status {};
  if (fstat(descriptor.number(), &status) != 0) fail("examine", path);
  if (!S_ISREG(status.st_mode)) {
    throw Error(Code::invalid_argument, path.string() + " is not a regular file");
  }
  return status;
}

/// A write past the process's limit would raise a signal that ends it.
void check_writable_size(std::uint64_t size, const std::filesystem::path& path) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const auto most = std::min<std::uint64_t>(limit.rlim_cur, kMaxBytes);
  if (size > most) {
    throw Error(Code::limit_exceeded, "cannot write " + std::to_string(size) + " bytes to " +
                                          path.string() + ": the limit on a file's size is " +
                                          std::to_string(most));
  }
}

void lengthen(const Descriptor& descriptor, const std::filesystem::path& path, off_t size,
              Space space) {
  const bool shorter = examine(descriptor, path).st_size < size;
  if (space == Space::preallocated && size > 0) {
    // Where a file system cannot set room aside, posix_fallocate would rewrite bytes of the file.
    if (TEMP_FAILURE_RETRY(fallocate(descriptor.number(), 0, 0, size)) == 0) return;
    if (errno != EOPNOTSUPP) fail("set aside " + std::to_string(size) + " bytes for", path);
  }
  if (shorter && TEMP_FAILURE_RETRY(ftruncate(descriptor.number(), size)) != 0)
    fail("lengthen", path);
}

class FilePlugin final : public Plugin {
 public:
  static constexpr std::string_view kName = "files";

  explicit FilePlugin(const PluginContext& context) : memory_{context.first_memory} {}

  std::vector<MemoryInfo> memories() const override {
    return {{.memory = memory_,
             .kind = MemoryKind::file,
             .name = "file",
             .description = "Every open file"}};
  }

  std::vector<std::unique_ptr<Channel>> channels(std::span<const MemoryInfo> all) override {
    std::vector<std::unique_ptr<Channel>> made;
    made.push_back(make_writer(all, files_));
    made.push_back(make_reader(all, files_));
    return made;
  }

  void* allocate(Memory /*memory*/, std::size_t /*size*/) override {
    throw Error(Code::unsupported, "a file needs a name: ferry::create_file makes one");
  }
  void free(Memory /*memory*/, void* /*address*/, std::size_t /*size*/) noexcept override {}

  std::optional<Memory> identify(const void* address) const override {
    return find(address) ? std::optional(memory_) : std::nullopt;
  }
  void* extension(Memory /*memory*/, std::string_view name) override {
    return name == kName ? this : nullptr;
  }

  std::shared_ptr<OpenFile> find(const void* address) const {
    return files_.find(static_cast<const std::byte*>(address));
  }

  Buffer adopt(Descriptor descriptor, const std::filesystem::path& path, Access access) {
    const struct stat status = examine(descriptor, path);
    const auto size = static_cast<std::size_t>(status.st_size);
    if (access == Access::read_write) check_writable_size(size, path);

    const std::lock_guard guard(mutex_);
    std::erase_if(by_identity_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<OpenFile>& known = by_identity_[{status.st_dev, status.st_ino}];
    std::shared_ptr<OpenFile> file = known.lock();
    if (!file) {
      std::error_code error;
      const std::filesystem::path real = std::filesystem::canonical(path, error);
      known = file = std::make_shared<OpenFile>(error ? path : real, status.st_size);
      files_.add(file);
    }
    file->add(std::move(descriptor), access, status.st_size);
    // An owner of its own, so that views of a dropped buffer are refused whatever else is open.
    std::shared_ptr<void> bytes(file->addresses().begin(), [file](void*) mutable { file.reset(); });
    return Buffer::adopt(std::move(bytes), size, memory_, access);
  }

 private:
  Memory memory_;
  FarRegions<OpenFile> files_;
  std::mutex mutex_;
  std::map<std::pair<dev_t, ino_t>, std::weak_ptr<OpenFile>> by_identity_;
};

std::unique_ptr<Plugin> create(const PluginContext& context) {
  return std::make_unique<FilePlugin>(context);
}

}  // namespace

const PluginTable& plugin_table() {
  static constexpr PluginTable kTable{.name = "file", .create = create};
  return kTable;
}

}  // namespace ferry::file

namespace ferry {

using namespace file;

Buffer open_file(Engine& engine, const std::filesystem::path& path, Access access) {
  Descriptor descriptor = open_path(path, access == Access::read ? O_RDONLY : O_RDWR);
  return engine.extension<FilePlugin>()->adopt(std::move(descriptor), path, access);
}

Buffer create_file(Engine& engine, const std::filesystem::path& path, std::size_t size,
                   Space space) {
  check_writable_size(size, path);
  Descriptor descriptor = open_path(path, O_RDWR | O_CREAT);
  lengthen(descriptor, path, static_cast<off_t>(size), space);
  return engine.extension<FilePlugin>()->adopt(std::move(descriptor), path, Access::read_write);
}

Event flush_file(Engine& engine, const Buffer& file, const Events& after) {
  const std::shared_ptr<OpenFile> open = engine.extension<FilePlugin>()->find(file.data());
  if (!open) {
    UserEvent refusal;
    refusal.trigger({Code::invalid_argument, "`file` is not a file that this engine has open"});
    return refusal.event();
  }
  const Buffer doorbell = Buffer::adopt({open, open->doorbell()}, 1, file.memory());
  return engine.fill({.from = constant(std::byte{}), .to = doorbell, .after = after});
}

}  // namespace ferry
