#pragma once

#include <cstddef>
#include <filesystem>

#include "ferry/engine.h"

namespace ferry {

/// The bytes of a regular file, as a 1-D array; `Buffer::view` gives any part of them any layout.
/// The file stays open while the buffer or its transfers live. Throws `Error` on failure.
Buffer open_file(Engine& engine, const std::filesystem::path& path, Access access = Access::read);

/// Whether the disk sets room aside for a new file's bytes at once, or as they are written.
enum class Space : bool { preallocated, sparse };

/// Like `open_file` for writing, but makes the file if it is missing, and lengthens it with zeros
/// to `size` bytes if it is shorter. It never shortens a file or changes a byte that is there.
Buffer create_file(Engine& engine, const std::filesystem::path& path, std::size_t size,
                   Space space = Space::preallocated);

/// Makes durable what `after`, and transfers that have completed, wrote to a file: when the event
/// succeeds, those bytes and the file's name survive a loss of power.
Event flush_file(Engine& engine, const Buffer& file, const Events& after = {});

}  // namespace ferry
