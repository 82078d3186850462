#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "channels/fabric/link/library.h"
#include "channels/fabric/wire/records.h"
#include "ferry/options.h"

namespace ferry::fabric {

struct Closer {
  void operator()(auto* object) const { fi_close(&object->fid); }
};
/// An object of libfabric's.
template <class Object>
using Owned = std::unique_ptr<Object, Closer>;

/// Some bytes that the provider may touch.
struct Registration {
  Owned<fid_mr> region{};
  RemoteKey key{};

  void* descriptor() const { return region ? fi_mr_desc(region.get()) : nullptr; }
};

/// The driver's number for the GPU that some bytes are on, if they are.
using DeviceNumber = std::optional<int>;

/// An open domain of the provider that the options name. Its users take turns.
class Provider {
 public:
  /// Throws `Error` if there is no such provider or interface.
  explicit Provider(const NetworkOptions& options);

  const Library& library() const { return library_; }
  fi_info& info() const { return *info_; }
  fid_fabric* fabric() const { return fabric_.get(); }
  fid_domain* domain() const { return domain_.get(); }

  std::string name() const { return info_->fabric_attr->prov_name; }
  /// As "0000:3b:00.0", if the provider knows.
  std::string pci_address() const;
  bool is_shared_memory() const { return name() == "shm"; }
  bool is_tcp() const { return name() == "tcp;ofi_rxm"; }
  bool uses_sockets() const;
  bool is_on_loopback() const;
  bool reaches_devices() const { return reaches_devices_; }
  /// Whether a key gives no more than the rights asked for, and nothing once it is closed.
  bool has_exact_keys() const;
  bool has_mode(int mode) const {
    constexpr int kBasic = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    const int modes = info_->domain_attr->mr_mode;
    return ((modes == FI_MR_BASIC ? kBasic : modes) & mode) != 0;
  }

  /// `rights` are libfabric's. `endpoint` is the one through which the bytes will be reached.
  /// Throws `Error` on failure.
  Registration enroll(void* bytes, std::size_t size, std::uint64_t rights, fid_ep* endpoint,
                      DeviceNumber device = {}) const;
  /// Likewise for bytes that only this side's operations name, if the provider needs that.
  Registration enroll_local(void* bytes, std::size_t size, std::uint64_t rights, fid_ep* endpoint,
                            DeviceNumber device = {}) const;

 private:
  using Info = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

  Info offers(const std::string& provider, std::uint64_t more_capabilities) const;
  Info choose(const NetworkOptions& options) const;
  int register_range(iovec range, std::uint64_t rights, DeviceNumber device,
                     Owned<fid_mr>& made) const;

  Library library_;
  Info info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  bool reaches_devices_ = false;
};

}  // namespace ferry::fabric
