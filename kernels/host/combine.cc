#include "kernels/host/combine.h"

#include "kernels/host/operators.h"

namespace ferry::host {
namespace {

template <class Op>
void combine_singles(const Singles& singles) {
  for_each_single(singles,
                  [](std::byte* to, const std::byte* from) { detail::run<Op>(to, 0, from, 0, 1); });
}

}  // namespace

Combiners combiners_of(const ReductionTable& table) {
  if (!table.built_in) return {.run = table.run, .run_atomically = table.run_atomically};
  Combiners combiners = visit_built_in(*table.built_in, table.scalar, []<class Op>(Op) {
    return Combiners{.run = detail::run<Op>,
                     .run_atomically = detail::run_atomically<Op>,
                     .singles = combine_singles<Op>};
  });
  combiners.lines = line_combiner(*table.built_in, table.scalar);
  return combiners;
}

}  // namespace ferry::host
