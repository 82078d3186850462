#include "harness/check/verifier.h"

#include <fmt/core.h>

#include "harness/check/reference.h"

namespace ferry::harness {
namespace {

std::optional<std::string> check(const Region& region, std::span<const std::byte> image,
                                 const Array& array, std::string_view name) {
  const std::optional<Difference> difference = region.compare(image);
  if (!difference) return {};
  const std::int64_t slot = difference->first / array.slot_size();
  const std::int64_t offset = difference->first % array.slot_size() - array.start();
  return fmt::format(
      "wrong bytes in the {}: {}; the first, at offset {}{}{}, is {:#04x} and should be {:#04x}",
      name, difference->count, offset, slot > 0 ? fmt::format(" of array {}", slot) : "",
      offset < 0 || offset >= array.size ? " (outside the array)" : "",
      std::to_integer<int>(difference->found), std::to_integer<int>(difference->expected));
}

}  // namespace

std::vector<std::byte> Verifier::set_up(const Regions& regions) const {
  return paint(regions, false);
}

std::optional<std::string> Verifier::verify(
    const Links& links, const Regions& regions,
    const std::function<void(std::span<const std::byte>)>& run) {
  compute_images(links);
  run(paint(regions, true));
  if (auto fault =
          check(regions.destination, images_.destination, geometry_.destination, "destination")) {
    return fault;
  }
  if (auto fault = check(regions.source, images_.source, geometry_.source, "source")) return fault;
  return check(regions.indices, indices_.image, geometry_.indices, "indices");
}

Pattern Verifier::pattern(Role role, bool verified) const {
  return {.seed = 2 * static_cast<std::uint64_t>(role) + (verified ? 1 : 0),
          .content = geometry_.spec.sums() ? Content::summands : content_};
}

std::vector<std::byte> Verifier::paint(const Regions& regions, bool verified) const {
  regions.indices.assign(indices_.image);
  regions.source.paint(pattern(Role::source, verified));
  regions.destination.paint(pattern(Role::destination, verified));
  if (geometry_.spec.op != Op::fill) return {};

  const Array& constant = geometry_.source;
  std::vector<std::byte> value(constant.slot_size() - constant.start());
  pattern(Role::source, verified).paint(value, constant.start());
  value.resize(constant.size);
  return value;
}

void Verifier::compute_images(const Links& links) {
  if (images_hold_ == links.slots()) return;
  const auto image = [&](Role role) {
    return (role == Role::source ? images_.source : images_.destination).first(links.size(role));
  };
  const auto array_at = [&](const Stop& stop) {
    return HostArray{*stop.array, &image(stop.role)[stop.slot_offset]};
  };
  for (const Role role : {Role::source, Role::destination}) {
    Region(image(role), team_).paint(pattern(role, true));
  }
  for (std::int64_t link = 0; link < links.count(); ++link) {
    apply_reference(geometry_, indices_, array_at(links.stop(link)), array_at(links.stop(link + 1)),
                    team_);
  }
  images_hold_ = links.slots();
}

}  // namespace ferry::harness
