// What one engine reads of another's: handles, the stream of records, and the recipes of moves.

#include "channels/fabric/wire/recipe.h"
#include "ferry/channel/services.h"
#include "tests/fuzz/arena.h"
#include "tests/fuzz/target.h"
#include "tests/runtime/manual_plugin.h"

namespace ferry::fuzz {
namespace {

using namespace fabric;

template <class Call>
bool is_accepted(Call call) {
  try {
    call();
    return true;
  } catch (const Error& error) {
    insist(*error.what() != 0, "a refusal has a message");
    return false;
  }
}

/// As a handle itself, and as the ticket that a forger would seal in one.
template <class Handle, class Ticket>
bool try_handle(Bytes input) {
  Handle raw{};
  std::ranges::copy(input.first(std::min(input.size(), sizeof raw)),
                    reinterpret_cast<std::byte*>(&raw));
  const bool as_handle = is_accepted([&] { unseal(raw); });
  return is_accepted([&] {
           const auto ticket = Reader(input).read_last<Ticket>();
           require(encoded(ticket).size() <= sizeof raw - 6, "it fits no handle");
           insist(encoded(unseal(seal(ticket))) == encoded(ticket), "a ticket survives its handle");
         }) ||
         as_handle;
}

bool run_handles(Bytes input) {
  const std::array accepted{try_handle<NetworkAddress, Contact>(input),
                            try_handle<RegionHandle, RegionTicket>(input),
                            try_handle<CounterHandle, CounterTicket>(input)};
  return accepted != std::array<bool, 3>{};
}

std::vector<Input> handle_examples() {
  const Contact contact{7, 9, ByteVector(16)};
  const RegionTicket region{.owner = contact, .key = {1, 2}, .size = 4096};
  const CounterTicket counter{contact, {3, 4}};
  const auto bytes_of = [](const auto& handle) {
    const Bytes bytes = std::as_bytes(std::span(&handle, 1));
    return Input(bytes.begin(), bytes.end());
  };
  return {encoded(contact),        encoded(region),        encoded(counter),
          bytes_of(seal(contact)), bytes_of(seal(region)), bytes_of(seal(counter))};
}

/// The records of a stream that arrives in pieces, written out again, and whether it was sound.
std::pair<ByteVector, bool> reread(Bytes stream, std::size_t piece) {
  ByteVector again;
  RecordParser parser;
  const bool sound = is_accepted([&] {
    for (std::size_t at = 0; at < stream.size(); at += piece) {
      const Bytes part = stream.subspan(at, std::min(piece, stream.size() - at));
      parser.feed(ByteVector(part.begin(), part.end()),
                  [&](const Record& record) { append(again, record); });
    }
  });
  return {again, sound};
}

bool run_records(Bytes input) {
  const auto whole = reread(input, input.size());
  insist(reread(input, 1 + input.size() % 7) == whole, "it does not matter how a stream is cut");
  insist(reread(whole.first, 64) == std::pair(whole.first, true), "what was read can be sent");
  return whole.second;
}

std::vector<Input> record_examples() {
  const ByteVector some(5);
  Input stream;
  for (const Record& record : std::initializer_list<Record>{
           Ping{}, AttachRegion{1, {2, 3}}, Detach{4}, Revoke{5}, Signal{6, {7, 8}, 9, "why"},
           Borrow{10}, GiveBack{11},
           Move{.request = 12, .payload_bytes = 5, .recipe = some, .payload = some},
           Reply{.request = 13, .reason = "no", .data = some}}) {
    append(stream, record);
  }
  return {stream};
}

/// An owner: a move that it accepts is run, with its payload and its reach up against guard pages.
struct Owner {
  Engine engine{{.plugins = std::vector<std::string>{"libferry-test-plugin.so"}, .wake = [] {}}};
  Services& services = *engine.extension<test::Manual>()->services;
  Arena payload;
  Arena region;
};

/// The input is a byte of flags, the size of the payload, a recipe, and then its places.
bool run_recipes(Bytes input) {
  static const Owner& owner = *new Owner;
  if (input.size() < 3) return false;
  const auto flags = std::to_integer<int>(input[0]);
  const Bytes rest = input.subspan(3);
  const Bytes recipe = rest.first(std::min(rest.size(), std::to_integer<std::size_t>(input[2])));
  const Move move{.gets = (flags & 1) != 0,
                  .payload_bytes = 8 * std::to_integer<std::int64_t>(input[1]),
                  .recipe = recipe};
  bool ran = false;
  is_accepted([&] {
    std::optional<Interpretation> made =
        interpret(move, rest.subspan(recipe.size()), Engine::host(),
                  [](const std::string&) { return nullptr; });
    if (!made) return;
    const std::shared_ptr<const Routine> routine = owner.services.plan(made->step);
    if (!Arena::fits(made->reach)) return;
    for (const bool at_end : {false, true}) {
      const std::array bases{owner.payload.base_for({0, move.payload_bytes}, at_end),
                             owner.region.base_for(made->reach, at_end), made->indices.data()};
      const Status status = routine->run(bases, nullptr, 0).wait();
      insist(status.ok(), "an accepted move runs: " + status.message());
    }
    ran = true;
  });
  return ran;
}

std::vector<Input> recipe_examples() {
  std::vector<Input> all;
  const auto add = [&](const Recipe& recipe, const ByteVector& places) {
    const ByteVector bytes = encoded(recipe);
    for (const int gets : {0, 1}) {
      Input& input = all.emplace_back(
          Input{static_cast<std::byte>(gets), std::byte{64}, static_cast<std::byte>(bytes.size())});
      input.insert(input.end(), bytes.begin(), bytes.end());
      input.insert(input.end(), places.begin(), places.end());
    }
  };
  ByteVector boxes;
  Writer{boxes}(std::int64_t{1}, 2U, std::int64_t{0}, 2U, std::int64_t{3}, 1U, std::int64_t{2}, 2U);
  for (const bool reduces : {false, true}) {
    Recipe recipe{.element = 4, .loops = {{3, 4, 40}, {2, 12, -8}}};
    if (reduces)
      recipe.reduction = {.built_in = Operator::sum, .scalar = Scalar::int32, .from_size = 4};
    add(recipe, {});
    add({.fills = true, .element = 4, .loops = {{5, 0, 8}}, .reduction = recipe.reduction}, {});
    recipe.points = {6, 24, 0};
    recipe.boxes = {.order = {0, 1}, .strides = {128, 1024}};
    add(recipe, boxes);
    recipe.points = {2, 24, 128};
    recipe.boxes.reset();
    recipe.index_bytes = 4;
    add(recipe, {std::byte{3}, {}, {}, {}, std::byte{1}, {}, {}, {}});
  }
  return all;
}

}  // namespace

Target handles() { return {"handles", run_handles, handle_examples}; }
Target records() { return {"records", run_records, record_examples}; }
Target recipes() { return {"recipes", run_recipes, recipe_examples}; }

}  // namespace ferry::fuzz
