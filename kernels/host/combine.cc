#include "kernels/host/combine.h"

#include "kernels/host/operators.h"

namespace ferry::host {
namespace {

template <class Op>
struct CombineOne {
  void operator()(std::byte* to, const std::byte* from) const {
    detail::run<Op>(to, 0, from, 0, 1);
  }
};

template <class Op>
void combine_singles(const Singles& singles) {
  for_each_single(singles, CombineOne<Op>{});
}

template <class Op>
std::int64_t combine_scattered(const Indexed& job) {
  return for_each_indexed<true>(job, CombineOne<Op>{});
}

}  // namespace

Combiners combiners_of(const ReductionTable& table) {
  if (!table.built_in) return {.run = table.run, .run_atomically = table.run_atomically};
  Combiners combiners = visit_built_in(*table.built_in, table.scalar, []<class Op>(Op) {
    return Combiners{.run = detail::run<Op>,
                     .run_atomically = detail::run_atomically<Op>,
                     .singles = combine_singles<Op>,
                     .scatter = combine_scattered<Op>};
  });
  combiners.rows = row_combiner(*table.built_in, table.scalar);
  return combiners;
}

bool can_apply(const ReductionTable& table) {
  return table.run_with_state || combiners_of(table).run != nullptr;
}

}  // namespace ferry::host
