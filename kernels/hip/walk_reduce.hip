// Built-in reductions that need no atomics.

#include "kernels/hip/walk/arithmetic.h"
#include "kernels/hip/walk/bundle.h"
#include "kernels/hip/walk/operations.h"
#include "kernels/hip/walk/walk.h"

namespace ferry::hip::walk {
namespace {

struct ReduceValues : Operation {
  static constexpr bool kFastAffine = true;

  Word constant;
  Arithmetic arithmetic;

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    std::uint64_t operands[Batch];
    std::uint64_t values[Batch] = {};
    read_operands(sites, arithmetic.size, extract<8>(constant, 0), operands);
    with_width<8>(arithmetic.size, [&](auto granule) {
      each<Batch>([&](int k) {
        if (sites[k].live) values[k] = read<decltype(granule)>(sites[k].to);
      });
    });
    arithmetic.combine<1>(values, operands);
    with_width<8>(arithmetic.size, [&](auto granule) {
      each<Batch>([&](int k) {
        if (sites[k].live) write(sites[k].to, static_cast<decltype(granule)>(values[k]));
      });
    });
  }
};

struct ReduceSlots : Operation {
  static constexpr int kBatch = 2;
  static constexpr bool kSlots = true;
  static constexpr bool kFastAffine = true;

  Word constant;
  Arithmetic arithmetic;
  int grain;

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    Slot slots[Batch];
    std::uint64_t operands[2 * Batch];
    std::uint64_t values[2 * Batch];
    each<Batch>([&](int k) { slots[k] = Slot::of(sites[k]); });
    with_width<8>(grain, [&](auto granule) {
      each<Batch>([&](int k) {
        const Word value = slots[k].template read_at<decltype(granule)>(slots[k].to);
        const Word operand = slots[k].template read_source<decltype(granule)>(constant);
        each<2>([&](int half) {
          values[2 * k + half] = extract<8>(value, half);
          operands[2 * k + half] = extract<8>(operand, half);
        });
      });
    });
    arithmetic.combine<8>(values, operands);
    each<Batch>([&](int k) {
      Word word{};
      each<2>([&](int half) { deposit<8>(word, half, values[2 * k + half]); });
      slots[k].write_back(word);
    });
  }
};

}  // namespace

void reduce_exclusively(Launcher& launcher, const Job& job, const ReductionTable& table) {
  const Arithmetic arithmetic = Arithmetic::of(table);
  Route route = suits_slots(job, table.to_size) ? by_slots(job) : by_words(job, table.to_size);
  fit_to_cache(launcher, route);
  if (route.slots) {
    run(launcher, route, ReduceSlots{{}, job.pattern, arithmetic, job.grain()});
  } else {
    run(launcher, route, ReduceValues{{}, job.pattern, arithmetic});
  }
}

void reduce_bundle_exclusively(Launcher& launcher, std::span<const Job> jobs,
                               const ReductionTable& table) {
  run_bundled(launcher, jobs, ReduceValues{{}, jobs[0].pattern, Arithmetic::of(table)});
}

}  // namespace ferry::hip::walk
