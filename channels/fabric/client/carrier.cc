#include "channels/fabric/client/carrier.h"

#include <cstring>

#include "channels/fabric/client/client.h"
#include "channels/fabric/client/errand.h"

namespace ferry::fabric {
namespace {

constexpr std::size_t kMostRemembered = 4096;

}  // namespace

Carrier::Carrier(Client& client)
    : client_(client), runs_(client, [this](Piece& piece) { on_moved(piece); }) {}

void Carrier::take(std::list<Piece>& pieces) noexcept {
  pieces_.splice(pieces_.begin(), pieces, pieces.begin());
  Piece& piece = pieces_.front();
  piece.self = pieces_.begin();
  ++piece.region->pieces;
  client_.attempt([&] { dispatch(piece); });
}

void Carrier::dispatch(Piece& piece) {
  const Import& region = *piece.region;
  const std::int64_t size = std::ssize(piece.payload);
  // Short runs gain by sharing messages, but one that is alone is sooner done by RMA.
  const bool by_rma = piece.device || (pieces_.size() == 1 && !client_.has_line()) ||
                      size >= client_.hub().transport().costs().long_run_bytes;
  // What the owner would refuse goes to the owner, which says why.
  if (piece.recipe || !by_rma || !region.rma || !region.permits(piece.offset, size, piece.gets)) {
    return describe(piece);
  }
  move({&piece, piece.payload, region.rma->at(piece.offset), !piece.gets, piece.device, nullptr});
}

std::uint64_t Carrier::number_of(const std::shared_ptr<const BoxList>& list) {
  if (lists_.size() == kMostRemembered) lists_.clear();
  const auto [entry, added] = lists_.try_emplace(list, lists_numbered_);
  lists_numbered_ += added ? 1 : 0;
  return entry->second;
}

void Carrier::describe(Piece& piece) {
  if (piece.recipe) {
    if (piece.recipe->boxes) piece.recipe->boxes->list = number_of(piece.boxes.boxes);
    piece.encoded_recipe = encoded(*piece.recipe);
    if (piece.recipe->boxes && !known_.contains(piece.encoded_recipe)) {
      piece.places = encode_boxes(piece.boxes);
    }
  }
  const std::int64_t size = std::ssize(piece.payload) + std::ssize(piece.places);
  if (!piece.device && size <= client_.hub().transport().costs().inline_bytes) return ask(piece);
  without_parcel_.push_back(&piece);
  hand_out_parcels();
}

void Carrier::hand_out_parcels() {
  while (!without_parcel_.empty() && !idle_parcels_.empty()) {
    Piece& piece = *without_parcel_.front();
    without_parcel_.pop_front();
    piece.loan = idle_parcels_.back();
    idle_parcels_.pop_back();
    idle_for_ = {};
    load(piece);
  }
  if (borrowing_ < without_parcel_.size() && parcels_ + borrowing_ < kParcelsPerClient) {
    ++borrowing_;
    client_.ask(Borrow{}, 0, [this](const Reply& reply) { on_loan(reply); });
  }
}

void Carrier::on_loan(const Reply& reply) {
  --borrowing_;
  if (reply.verdict == Reply::Verdict::done) {
    idle_parcels_.push_back(Reader(reply.data).read_last<Loan>());
    ++parcels_;
  } else if (!without_parcel_.empty()) {
    Piece& piece = *without_parcel_.front();
    without_parcel_.pop_front();
    settle(piece, client_.status_of(reply));
  }
  hand_out_parcels();
}

void Carrier::load(Piece& piece) {
  piece.awaits_asking = true;
  if (!piece.gets) move_parcel(piece, piece.payload, 0, true, piece.device);
  if (!piece.places.empty()) move_parcel(piece, piece.places, kPayloadBytes, true, {});
  if (piece.runs_under_way == 0) on_moved(piece);
}

void Carrier::unload(Piece& piece) {
  if (!piece.loan) return;
  idle_parcels_.push_back(*piece.loan);
  piece.loan.reset();
  if (crowded_) give_back_idle();
  hand_out_parcels();
}

void Carrier::give_back_idle() {
  for (const Loan& loan : idle_parcels_) client_.post(GiveBack{loan.parcel});
  parcels_ -= idle_parcels_.size();
  idle_parcels_.clear();
}

void Carrier::tick(Clock::duration elapsed) {
  if ((idle_for_ += elapsed) > kTuning.parcel_idle || crowded_) give_back_idle();
}

void Carrier::move(const RunQueue::Run& run) {
  runs_.push(run);
  ++run.piece->runs_under_way;
}

void Carrier::move_parcel(Piece& piece, std::span<std::byte> local, std::int64_t offset,
                          bool writes, DeviceNumber device) {
  const Loan loan = piece.loan.value_or(Loan());
  std::byte* shared = client_.link().shared_parcel(loan.parcel).get();
  move({&piece, local, loan.rma.at(offset), writes, device,
        shared != nullptr ? shared + offset : nullptr});
}

void Carrier::on_moved(Piece& piece) {
  std::exchange(piece.awaits_asking, false) ? ask(piece) : settle(piece, {});
}

void Carrier::ask(Piece& piece) {
  Move move{.region = piece.region->serial(),
            .offset = piece.offset,
            .gets = piece.gets,
            .payload_bytes = std::ssize(piece.payload),
            .recipe = piece.encoded_recipe};
  if (piece.loan) {
    move.parcel = piece.loan->parcel;
    move.parcel_places_bytes = std::ssize(piece.places);
  } else {
    move.places = piece.places;
    if (!piece.gets) move.payload = piece.payload;
  }
  const std::int64_t data = piece.loan ? 0 : move.payload_bytes + std::ssize(move.places);
  client_.ask(move, data + std::ssize(move.recipe),
              [this, &piece](const Reply& reply) { on_reply(piece, reply); });
}

void Carrier::on_reply(Piece& piece, const Reply& reply) {
  crowded_ = reply.crowded;
  const bool has_boxes = piece.boxes.boxes != nullptr;
  if (reply.verdict == Reply::Verdict::forgotten) {
    require(has_boxes && piece.places.empty(), "it forgot boxes that it was just given");
    known_.clear();
    unload(piece);
    return describe(piece);
  }
  if (reply.verdict != Reply::Verdict::done) return settle(piece, client_.status_of(reply));
  if (has_boxes && !piece.places.empty()) {
    if (known_.size() == kMostRemembered) known_.clear();
    known_.insert(piece.encoded_recipe);
  }
  if (piece.gets && piece.loan) {
    return move_parcel(piece, piece.payload, 0, false, piece.device);
  }
  require(reply.data.size() == (piece.gets ? piece.payload.size() : 0), "a reply has a bad size");
  std::ranges::copy(reply.data, piece.payload.begin());
  settle(piece, {});
}

void Carrier::settle(Piece& piece, const Status& status) {
  std::list<Piece> settled;
  settled.splice(settled.end(), pieces_, piece.self);
  for (std::size_t i = 0; i < piece.homes.size() && status.ok(); ++i) {
    const std::size_t bytes = piece.copy.size() / piece.homes.size();
    std::memcpy(piece.homes[i], &piece.copy[i * bytes], bytes);
  }
  piece.errand->on_piece_done(status);
  --piece.region->pieces;
  if (Client* holder = piece.region->client) holder->review(*piece.region);
  client_.attempt([&] {
    unload(piece);
    client_.on_room();
  });
}

void Carrier::fail_all(const Status& status) {
  runs_.clear();
  without_parcel_.clear();
  while (!pieces_.empty()) settle(pieces_.front(), status);
}

}  // namespace ferry::fabric
