#include "channels/fabric/wire/records.h"

#include <bit>

namespace ferry::fabric {
namespace {

static_assert(std::endian::native == std::endian::little, "sizes and indices travel as they lie");

using Size = std::uint32_t;

template <std::size_t Index = 0>
Record read_record(std::size_t index, Reader& reader) {
  if constexpr (Index == std::variant_size_v<Record>) {
    throw Malformed("a record has the unknown kind " + std::to_string(index));
  } else if (index == Index) {
    return reader.read_last<std::variant_alternative_t<Index, Record>>();
  } else {
    return read_record<Index + 1>(index, reader);
  }
}

void check(const Move& move) {
  require(move.payload_bytes > 0 && move.payload_bytes <= kPayloadBytes &&
              move.parcel_places_bytes >= 0 && move.parcel_places_bytes <= kPlacesBytes,
          "a move is empty or too large");
  if (move.parcel != 0) {
    require(move.places.empty() && move.payload.empty(), "a move has data in two places");
  } else {
    require(move.parcel_places_bytes == 0 &&
                move.payload_bytes + std::ssize(move.places) <= kMostInlineBytes &&
                std::ssize(move.payload) == (move.gets ? 0 : move.payload_bytes),
            "a move's payload has the wrong size");
  }
}

void check(const Pull& pull) {
  require(pull.offer < Pull::kOffers, "a pull names no offer");
  std::int64_t left = kPayloadBytes;
  for (const Pull::Run& run : pull.runs) {
    require(run.size > 0 && run.size <= left, "a pull is empty or too large");
    left -= run.size;
  }
}

Record parse(Bytes whole) {
  Reader reader(whole.subspan(sizeof(Size)));
  Record record = read_record(reader.read<std::uint8_t>(), reader);
  if (const auto* move = std::get_if<Move>(&record)) check(*move);
  if (const auto* pull = std::get_if<Pull>(&record)) check(*pull);
  if (const auto* reply = std::get_if<Reply>(&record)) {
    require(reply->verdict <= Reply::Verdict::forgotten, "a reply has an unknown verdict");
  }
  return record;
}

/// How many bytes the record that starts here needs, as far as they show.
std::size_t needed(Bytes bytes) {
  Size size = 0;
  if (bytes.size() < sizeof size) return sizeof size;
  std::memcpy(&size, bytes.data(), sizeof size);
  require(size > sizeof size && size <= kMostRecordBytes, "a record is empty or too long");
  return size;
}

}  // namespace

void append(ByteVector& stream, const Record& record) {
  const std::size_t start = stream.size();
  stream.resize(start + sizeof(Size));
  std::visit([&](const auto& fields) { Writer{stream}(record.index(), fields); }, record);
  const auto size = static_cast<Size>(stream.size() - start);
  std::memcpy(&stream[start], &size, sizeof size);
}

void RecordParser::feed(Bytes bytes, const std::function<void(const Record&)>& take) {
  while (!bytes.empty()) {
    if (const std::size_t size = needed(partial_.empty() ? bytes : partial_);
        partial_.empty() && size <= bytes.size()) {
      take(parse(bytes.first(size)));
      bytes = bytes.subspan(size);
    } else {
      const Bytes more = bytes.first(std::min(size - partial_.size(), bytes.size()));
      partial_.insert(partial_.end(), more.begin(), more.end());
      bytes = bytes.subspan(more.size());
      if (partial_.size() < needed(partial_)) continue;
      take(parse(partial_));
      partial_.clear();
    }
  }
}

}  // namespace ferry::fabric
