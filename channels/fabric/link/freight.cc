#include "channels/fabric/link/freight.h"

#include <algorithm>

namespace ferry::fabric {

Freight::Generation::Generation(const Provider& provider, std::uint64_t its_number)
    : number(its_number),
      binds_memory(provider.has_mode(FI_MR_ENDPOINT)),
      is_tcp(provider.is_tcp()),
      endpoint(provider) {}

/// In libfabric 1.17, closing a tcp endpoint frees a half-received read twice. A connection that
/// ends takes it away properly.
void Freight::Generation::end_reads() {
  const auto reads = [](const Posted& operation) { return !operation.rma.writes; };
  if (std::ranges::none_of(operations, reads)) return;
  endpoint.hang_up();
  // Each poll takes what has arrived for one operation at least, or finds that no more will.
  constexpr int kMostPolls = 10'000;
  for (int polls = 0; polls < kMostPolls && std::ranges::any_of(operations, reads); ++polls) {
    for (const Completion& completion : endpoint.poll()) {
      if (completion.context != nullptr)
        operations.erase(static_cast<Posted*>(completion.context)->self);
    }
  }
}

Freight::Generation::~Generation() {
  try {
    if (is_tcp) end_reads();
  } catch (...) {
    // It must close all the same.
  }
  if (!binds_memory) return;
  for (Posted& operation : operations) operation.registrations.clear();
}

Endpoint& Freight::endpoint() {
  if (generations_.empty() || generations_.back().number != current_) {
    generations_.emplace_back(provider_, current_);
  }
  return generations_.back().endpoint;
}

bool Freight::start(const Rma& rma, const ByteVector& to, std::uint64_t link,
                    std::uint32_t destination) {
  Endpoint& from = endpoint();
  Generation& generation = generations_.back();
  auto address = generation.addresses.find(to);
  if (address == generation.addresses.end()) {
    address = generation.addresses.emplace(to, from.insert(to)).first;
  }
  std::list<Posted> one(1);
  Posted& operation = one.front();
  operation.rma = rma;
  operation.link = link;
  operation.destination = destination;
  operation.self = one.begin();
  if (!from.start(operation, address->second, true)) return false;
  generation.operations.splice(generation.operations.end(), one);
  return true;
}

std::uint64_t Freight::cut_off(std::uint64_t link) noexcept {
  for (Generation& generation : generations_) {
    for (Posted& operation : generation.operations) operation.abandoned |= operation.link == link;
  }
  return current_++;
}

bool Freight::has_closed(std::uint64_t mark) noexcept {
  generations_.remove_if([&](const Generation& generation) {
    return generation.number != current_ &&
           std::ranges::all_of(generation.operations, &Posted::abandoned);
  });
  return generations_.empty() || generations_.front().number > mark;
}

bool Freight::poll() {
  bool worked = false;
  for (Generation& generation : generations_) {
    for (const Completion& completion : generation.endpoint.poll()) {
      if (completion.context == nullptr) continue;
      auto& operation = *static_cast<Posted*>(completion.context);
      std::list<Posted> one;
      one.splice(one.end(), generation.operations, operation.self);
      if (!operation.abandoned) done_(operation, completion.error);
      worked = true;
    }
  }
  return worked;
}

bool Freight::prepare_to_sleep(std::vector<pollfd>& descriptors) {
  return std::ranges::all_of(generations_, [&](Generation& generation) {
    return generation.endpoint.prepare_to_sleep(descriptors);
  });
}

}  // namespace ferry::fabric
