// Built-in reductions whose destinations may be contended or misaligned.

#include <algorithm>
#include <bit>
#include <cstring>

#include "ferry/device/atomic.h"
#include "kernels/hip/walk/arithmetic.h"
#include "kernels/hip/walk/bundle.h"
#include "kernels/hip/walk/operations.h"
#include "kernels/hip/walk/tuning.h"
#include "kernels/hip/walk/walk.h"

namespace ferry::hip::walk {
namespace {

/// The instruction that does a whole update, if there is one.
enum class Native : std::uint8_t { none, add_float, add_double, bits32, bits64, signed32 };

Native native_of(const Arithmetic& arithmetic) {
  const bool orders = arithmetic.op == Operator::min || arithmetic.op == Operator::max;
  const bool sums = arithmetic.op == Operator::sum;
  if (arithmetic.op == Operator::product) return Native::none;
  switch (arithmetic.scalar) {
    case Scalar::float32: return sums ? Native::add_float : Native::none;
    case Scalar::float64: return sums ? Native::add_double : Native::none;
    case Scalar::int32: return orders ? Native::signed32 : Native::bits32;
    case Scalar::uint32: return Native::bits32;
    case Scalar::int64: return orders ? Native::none : Native::bits64;
    case Scalar::uint64: return Native::bits64;
    default: return Native::none;
  }
}

template <class T>
__device__ __forceinline__ void update_integer(Operator op, std::byte* address,
                                               std::uint64_t bits) {
  T* const value = reinterpret_cast<T*>(address);
  const auto operand = static_cast<T>(bits);
  switch (op) {
    case Operator::sum: atomicAdd(value, operand); break;
    case Operator::min: atomicMin(value, operand); break;
    case Operator::max: atomicMax(value, operand); break;
    case Operator::bit_and: atomicAnd(value, operand); break;
    case Operator::bit_or: atomicOr(value, operand); break;
    default: atomicXor(value, operand); break;
  }
}

/// One copy of all the arithmetic, for the paths that wait on memory anyway.
__device__ __noinline__ std::uint64_t combined(Arithmetic arithmetic, std::uint64_t to,
                                               std::uint64_t from) {
  std::uint64_t values[1] = {to};
  const std::uint64_t operands[1] = {from};
  arithmetic.combine<8>(values, operands);
  return values[0];
}

__device__ __noinline__ void update_by_swap(Arithmetic arithmetic, int width, std::byte* address,
                                            std::uint64_t operand) {
  device::detail::swap_value(
      address, width, [&](std::uint64_t value) { return combined(arithmetic, value, operand); });
}

/// Apart from the aligned case, because a fence anywhere in a kernel makes nvcc wait for the
/// result of every atomic.
struct ReduceMisaligned : Operation {
  Arithmetic arithmetic;
  device::Locks locks;  ///< None if there is no contention.

  __device__ __forceinline__ void update(std::byte* address, std::uint64_t operand) const {
    const auto apply_bytewise = [&] {
      std::uint64_t value = 0;
      device::detail::copy_volatile(&value, address, arithmetic.size);
      value = combined(arithmetic, value, operand);
      device::detail::copy_volatile(address, &value, arithmetic.size);
    };
    if (locks.words == nullptr) {
      apply_bytewise();
    } else if (device::detail::is_swappable(address, arithmetic.size)) {
      update_by_swap(arithmetic, arithmetic.size, address, operand);
    } else {
      device::detail::with_lock(locks, address, apply_bytewise);
    }
  }

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    each<Batch>([&](int k) {
      if (!sites[k].live) return;
      update(global<std::byte>(sites[k].to),
             sites[k].sourced ? read_bytes(sites[k].from, arithmetic.size) : 0);
    });
  }
};

struct Updater {
  Arithmetic arithmetic;
  Native native;
  int width;  ///< One value or, for swaps, up to 8 bytes of them.

  __device__ __forceinline__ void operator()(std::byte* address, std::uint64_t operand) const {
    switch (native) {
      case Native::add_double:
        atomicAdd(reinterpret_cast<double*>(address), __builtin_bit_cast(double, operand));
        return;
      case Native::add_float:
        // The instruction flushes subnormals to zero. Beside an operand of 2^-100 or more, a
        // subnormal destination is lost in rounding anyway, and no sum can be subnormal.
        if ((operand & 0x7fffffff) < (127 - 100) << 23) break;
        atomicAdd(reinterpret_cast<float*>(address), as_float(static_cast<std::uint32_t>(operand)));
        return;
      case Native::bits32: return update_integer<unsigned>(arithmetic.op, address, operand);
      case Native::bits64:
        return update_integer<unsigned long long>(arithmetic.op, address, operand);
      case Native::signed32: return update_integer<int>(arithmetic.op, address, operand);
      case Native::none: break;
    }
    update_by_swap(arithmetic, width, address, operand);
  }
};

/// Where a block gathers the values of destinations that it lost a swap for, so that a popular one
/// is swapped once a block, not once a value.
struct Backlog {
  unsigned long long addresses[kThreads];
  unsigned long long values[kThreads];
};

__device__ __forceinline__ Backlog& backlog() {
  __shared__ Backlog shared;
  return shared;
}

__device__ __noinline__ void update_or_defer(Arithmetic arithmetic, int width, std::byte* address,
                                             std::uint64_t operand) {
  const auto change = [&](std::uint64_t value) { return combined(arithmetic, value, operand); };
  if (device::detail::try_swap(address, width, change)) return;
  const auto key = static_cast<unsigned long long>(address_bits(address));
  const unsigned entry = (static_cast<unsigned>(key) * 0x9e3779b9U >> 16) % kThreads;
  const unsigned long long owner = atomicCAS(&backlog().addresses[entry], 0ULL, key);
  if (owner == 0 || owner == key) address = reinterpret_cast<std::byte*>(&backlog().values[entry]);
  update_by_swap(arithmetic, width, address, operand);
}

struct ReduceAtomically : Operation {
  static constexpr bool kFastAffine = true;
  static constexpr bool kFastScatter = true;

  Updater update;
  Word constant;
  std::uint64_t neutral;  ///< Filled with the value that changes nothing.

  __device__ __forceinline__ void begin() const {
    if (update.native != Native::none) return;
    backlog().addresses[threadIdx.x] = 0;
    backlog().values[threadIdx.x] = neutral;
    __syncthreads();
  }

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    std::uint64_t operands[Batch];
    read_operands(sites, update.width, extract<8>(constant, 0), operands);
    each<Batch>([&](int k) {
      if (!sites[k].live) return;
      std::byte* const address = global<std::byte>(sites[k].to);
      if (update.native != Native::none) return update(address, operands[k]);
      update_or_defer(update.arithmetic, update.width, address, operands[k]);
    });
  }

  __device__ __forceinline__ void end() const {
    if (update.native != Native::none) return;
    __syncthreads();
    const Address address = backlog().addresses[threadIdx.x];
    if (address == 0) return;
    update_by_swap(update.arithmetic, update.width, global<std::byte>(address),
                   backlog().values[threadIdx.x]);
  }
};

constexpr unsigned kPrivateBytes = 32 << 10;

/// For many values into few destinations: a block reduces into copies of the destination in shared
/// memory, and at the end reduces what changed into the real one.
struct ReducePrivately : ReduceAtomically {
  static constexpr bool kPersistent = true;
  static constexpr bool kFastScatter = false;

  Address low;
  unsigned bytes;
  unsigned pitch;   ///< Of the copies, in bytes.
  unsigned copies;  ///< A power of two.

  __device__ __forceinline__ void begin() const {
    for (unsigned i = threadIdx.x; i < copies * pitch / 8; i += kThreads) {
      device::dynamic_shared<std::uint64_t>()[i] = neutral;
    }
    __syncthreads();
  }

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    std::byte* const copy = device::dynamic_shared() + (threadIdx.x & (copies - 1)) * pitch;
    std::uint64_t operands[Batch];
    read_operands(sites, update.width, extract<8>(constant, 0), operands);
    each<Batch>([&](int k) {
      if (sites[k].live) update(copy + static_cast<unsigned>(sites[k].to - low), operands[k]);
    });
  }

  __device__ __forceinline__ void end() const {
    __syncthreads();
    const int size = update.width;
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * size);
    for (unsigned at = threadIdx.x * size; at < bytes; at += kThreads * size) {
      const auto value_in = [&](unsigned copy) {
        return device::dynamic_shared<std::uint64_t>()[(copy * pitch + at) / 8] >> (at % 8 * 8);
      };
      std::uint64_t value = value_in(0);
      for (unsigned copy = 1; copy < copies; ++copy) {
        value = combined(update.arithmetic, value, value_in(copy));
      }
      if (((value ^ neutral) & mask) != 0) update(global<std::byte>(low + at), value & mask);
    }
  }
};

/// Atomic instructions at scattered addresses are bound by the cache, whose queues then make every
/// read slow. So this kernel reads each value together with its index, not after it.
template <int Batch>
__global__ __launch_bounds__(kThreads) void native_scatter_kernel(FERRY_GRID_CONSTANT(List) list,
                                                                  const Updater update) {
  const std::uint32_t first = blockIdx.x * kThreads * Batch + threadIdx.x;
  std::uint64_t operands[Batch];
  each<Batch>([&](int k) {
    const Address from = stepped(list.direct + blockIdx.z * list.field_strides.direct,
                                 lesser(first + k * kThreads, list.items - 1), list.direct_stride);
    operands[k] =
        update.width == 8 ? read<std::uint64_t>(from, true) : read<std::uint32_t>(from, true);
  });
  Site<std::uint32_t> sites[Batch];
  locate_in_list<ListKind::scatter>(list, false, first, kThreads, sites);
  each<Batch>([&](int k) {
    if (sites[k].live) update(global<std::byte>(sites[k].to), operands[k]);
  });
}

/// Does nothing, and returns false, unless the route is a plain scatter of native updates.
bool scatter_natively(Launcher& launcher, const Route& route, const Updater& update) {
  if (update.native == Native::none || route.passes > 1 || route.repeat.extent > 1) return false;
  std::optional<List> list = make_list(route);
  if (!list || list->kind != ListKind::scatter || list->words.divisor() != 1) return false;
  list->streams_indices = list->indices.rank == 1;
  constexpr int kBatch = 2;  // 1, 2 and 4 take 173, 127 and 129 microseconds for 2^23 sums.
  const dim3 blocks((list->items - 1) / (kThreads * kBatch) + 1, 1, list->fields);
  hipLaunchKernelGGL((native_scatter_kernel<kBatch>), blocks, kThreads, 0, launcher.stream(), *list,
                     update);
  launcher.launched();
  return true;
}

std::uint64_t neutral_of(const ReductionTable& table) {
  std::uint64_t value = 0;
  std::memcpy(&value, table.identity.data(), table.identity.size());
  for (std::int64_t size = table.to_size; size < 8; size *= 2) value |= value << (8 * size);
  return value;
}

/// Does nothing, and returns false, unless private copies pay.
bool reduce_privately(Launcher& launcher, const Route& route, const ReduceAtomically& reduce) {
  const Job& job = *route.job;
  Span span = job.to_points();
  for (const Axis& axis : job.axes) span.sweep(axis.to, axis.extent);
  const std::int64_t bytes = span.width() + job.run;
  // An odd number of words apart, the copies start in different banks.
  const std::int64_t pitch = ((bytes + 7) / 8 | 1) * 8;
  if (pitch > kPrivateBytes) return false;

  const std::int64_t items = route.count * route.repeat.extent * route.items_per_position();
  const std::int64_t blocks = std::min(std::int64_t{4} * launcher.limits().multiprocessors,
                                       divide_up(items, kThreads * ReducePrivately::kBatch));
  const std::int64_t per_cell = items / blocks / (bytes / reduce.update.width);
  if (per_cell < kTuning.values_per_private_cell) return false;
  const auto copies = std::bit_floor(static_cast<unsigned>(
      std::min({kPrivateBytes / pitch, per_cell / kTuning.values_per_private_cell,
                std::int64_t{kThreads}})));
  run(launcher, route,
      ReducePrivately{reduce, static_cast<Address>(span.low), static_cast<unsigned>(bytes),
                      static_cast<unsigned>(pitch), copies},
      {.most_blocks = blocks, .shared_bytes = static_cast<std::size_t>(copies * pitch)});
  return true;
}

}  // namespace

void reduce_atomically(Launcher& launcher, const Job& job, const ReductionTable& table,
                       bool contended) {
  const Arithmetic arithmetic = Arithmetic::of(table);
  const int grain = job.grain();
  if (grain < arithmetic.size) {
    return run(launcher, by_words(job, arithmetic.size),
               ReduceMisaligned{{}, arithmetic, contended ? locks_of(launcher) : device::Locks{}});
  }
  const Native native = native_of(arithmetic);
  const int width = native == Native::none ? std::min(grain, 8) : arithmetic.size;
  const ReduceAtomically reduce{{}, {arithmetic, native, width}, job.pattern, neutral_of(table)};
  Route route = by_words(job, width);
  fit_to_cache(launcher, route);
  if (reduce_privately(launcher, route, reduce) ||
      scatter_natively(launcher, route, reduce.update)) {
    return;
  }
  run(launcher, route, reduce);
}

void reduce_bundle_atomically(Launcher& launcher, std::span<const Job> jobs,
                              const ReductionTable& table) {
  const Arithmetic arithmetic = Arithmetic::of(table);
  const Updater update{arithmetic, native_of(arithmetic), arithmetic.size};
  run_bundled(launcher, jobs, ReduceAtomically{{}, update, jobs[0].pattern, neutral_of(table)});
}

}  // namespace ferry::hip::walk
