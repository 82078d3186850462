#include "adapters/c/descriptors.h"

using namespace ferry;
using namespace ferry::c;

namespace {

static_assert(FERRY_MAX == static_cast<int>(Operator::max) &&
              FERRY_BIT_XOR == static_cast<int>(Operator::bit_xor));

void check_sizes(const FerryUserReduction& user) {
  const auto refuse = [&](const std::string& rule) {
    throw Error(Code::invalid_argument, "the reduction has `to_size` " +
                                            std::to_string(user.to_size) + " and `from_size` " +
                                            std::to_string(user.from_size) + ", but " + rule);
  };
  constexpr auto kMost = static_cast<std::int64_t>(kMaxConstantBytes);
  if (std::min(user.to_size, user.from_size) < 1 ||
      std::max(user.to_size, user.from_size) > kMost) {
    refuse("each must be from 1 to " + std::to_string(kMost));
  }
  if (user.fold == nullptr) {
    if (user.to_size != user.from_size) refuse("no `fold` to combine two source values");
    return;
  }
  const ReductionTable& fold = *user.fold->reduction.table();
  if (fold.to_size != user.from_size || fold.from_size != user.from_size) {
    refuse("its `fold` has " + std::to_string(fold.to_size) + " and " +
           std::to_string(fold.from_size));
  }
}

/// The types differ only in what they call a byte.
ReductionTable::Run run_of(FerryCombine combine) {
  return reinterpret_cast<ReductionTable::Run>(combine);
}

}  // namespace

FerryReduction* ferry::c::handle_to(Reduction reduction) {
  need(reduction.table().get(), "reduction");
  return new FerryReduction{std::move(reduction)};
}

FerryCode ferry_reduction_built_in(FerryOperator op, FerryScalar scalar, FerryReduction** reduction,
                                   FerryStatus* status) {
  return make(reduction, "reduction", status,
              [&] { return Reduction(choice(op, Operator::bit_xor, "op"), scalar_of(scalar)); });
}

FerryCode ferry_reduction_create(const FerryUserReduction* user, FerryReduction** reduction,
                                 FerryStatus* status) {
  return make(reduction, "reduction", status, [&] {
    check_sizes(need(user, "user"));
    if (user->combine == nullptr) refuse_null("combine");
    const auto identity =
        bytes_of(user->identity, static_cast<std::size_t>(user->from_size), "identity");
    ReductionTable table{.name = &need(user->name, "name"),
                         .to_size = user->to_size,
                         .from_size = user->from_size,
                         .identity = {identity.begin(), identity.end()},
                         .run = run_of(user->combine)};
    if (user->fold != nullptr) table.fold = user->fold->reduction.table();
    return Reduction(std::make_shared<const ReductionTable>(std::move(table)));
  });
}

FerryCode ferry_reduction_identity(const FerryReduction* reduction, FerryView** constant,
                                   FerryStatus* status) {
  return make(constant, "constant", status,
              [&] { return need(reduction, "reduction").reduction.identity(); });
}

FerryCode ferry_reduction_fold(const FerryReduction* reduction, FerryReduction** fold,
                               FerryStatus* status) {
  return make(fold, "fold", status, [&] { return need(reduction, "reduction").reduction.fold(); });
}

void ferry_reduction_release(FerryReduction* reduction) { delete reduction; }
