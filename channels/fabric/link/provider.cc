#include "channels/fabric/link/provider.h"

#include <netdb.h>
#include <rdma/fi_endpoint.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>

#include "channels/fabric/link/system.h"

namespace ferry::fabric {
namespace {

constexpr std::uint32_t kApiVersion = FI_VERSION(1, 11);

bool has_socket_address(const fi_info& offer) {
  return offer.addr_format == FI_SOCKADDR_IN || offer.addr_format == FI_SOCKADDR_IN6 ||
         offer.addr_format == FI_SOCKADDR_IB || offer.addr_format == FI_SOCKADDR;
}

/// Empty unless the offer listens on an IP address.
std::string ip_address(const fi_info& offer) {
  std::array<char, NI_MAXHOST> text{};
  if (has_socket_address(offer)) {
    getnameinfo(static_cast<const sockaddr*>(offer.src_addr),
                static_cast<socklen_t>(offer.src_addrlen), text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
  }
  return text.data();
}

}  // namespace

Provider::Provider(const NetworkOptions& options)
    : library_(options.library), info_(choose(options)) {
  const SignalKeeper keeper;
  fid_fabric* fabric = nullptr;
  library_.check(library_.fabric(info_->fabric_attr, &fabric, nullptr), "fi_fabric");
  fabric_.reset(fabric);
  fid_domain* domain = nullptr;
  library_.check(fi_domain(fabric, info_.get(), &domain, nullptr), "fi_domain");
  domain_.reset(domain);

  // verbs offers FI_HMEM even from a libfabric that was built for no kind of GPU.
  char byte = 0;
  Owned<fid_mr> trial;
  reaches_devices_ =
      (info_->caps & FI_HMEM) != 0 && register_range({&byte, 1}, FI_WRITE, 0, trial) != -FI_ENOSYS;
}

bool Provider::uses_sockets() const { return has_socket_address(*info_); }

bool Provider::is_on_loopback() const {
  const std::string address = ip_address(*info_);
  return address.starts_with("127.") || address == "::1";
}

bool Provider::has_exact_keys() const {
  // The cache of verbs registers with every right, and keeps a key valid after it is closed.
  const char* cached = std::getenv("FI_MR_CACHE_MAX_COUNT");
  return !name().starts_with("verbs") || (cached != nullptr && std::string_view(cached) == "0");
}

Provider::Info Provider::offers(const std::string& provider,
                                std::uint64_t more_capabilities) const {
  const Info hints(library_.dupinfo(nullptr), library_.freeinfo);
  library_.check(hints ? 0 : -FI_ENOMEM, "fi_dupinfo");
  hints->fabric_attr->prov_name = strdup(provider.c_str());
  hints->ep_attr->type = FI_EP_RDM;
  hints->caps = FI_MSG | FI_RMA | more_capabilities;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                FI_MR_ENDPOINT | FI_MR_HMEM;
  fi_info* found = nullptr;
  const int result = library_.getinfo(kApiVersion, nullptr, nullptr, 0, hints.get(), &found);
  if (result != -FI_ENODATA) library_.check(result, "fi_getinfo");
  return {found, library_.freeinfo};
}

Provider::Info Provider::choose(const NetworkOptions& options) const {
  const SignalKeeper keeper;
  const bool shm = options.provider == "shm";
  if (options.provider.empty() || (!shm && options.interface.empty())) {
    throw Error(Code::invalid_argument,
                "`network` must name a `provider` and, unless that is \"shm\", an `interface`");
  }
  std::set<std::string> others;
  // With FI_HMEM, shm gives up its direct copies of host memory.
  for (const std::uint64_t capabilities : {shm ? 0 : FI_HMEM, 0ULL}) {
    const Info all = offers(options.provider, capabilities);
    for (const fi_info* offer = all.get(); offer != nullptr; offer = offer->next) {
      if (shm || options.interface == offer->domain_attr->name ||
          options.interface == ip_address(*offer)) {
        Info chosen(library_.dupinfo(offer), library_.freeinfo);
        library_.check(chosen ? 0 : -FI_ENOMEM, "fi_dupinfo");
        return chosen;
      }
      others.insert(offer->domain_attr->name);
    }
  }
  std::string message =
      "libfabric has no provider \"" + options.provider + "\" for messages and RMA";
  if (!others.empty()) message += " on \"" + options.interface + "\", but only on";
  for (const std::string& other : others) message += ' ' + other;
  throw Error(Code::unsupported, message);
}

std::string Provider::pci_address() const {
  const fi_bus_attr* bus = info_->nic != nullptr ? info_->nic->bus_attr : nullptr;
  if (bus == nullptr || bus->bus_type != FI_BUS_PCI) return {};
  const fi_pci_attr& pci = bus->attr.pci;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x", pci.domain_id, pci.bus_id,
                pci.device_id, pci.function_id);
  return text.data();
}

int Provider::register_range(iovec range, std::uint64_t rights, DeviceNumber device,
                             Owned<fid_mr>& made) const {
  constexpr int kKeyDraws = 8;
  const std::size_t key_bytes = std::clamp<std::size_t>(info_->domain_attr->mr_key_size, 1, 8);
  fi_mr_attr attributes{};
  attributes.mr_iov = &range;
  attributes.iov_count = 1;
  attributes.access = rights;
  attributes.device.cuda = device.value_or(0);
  const auto attempt = [&](fi_hmem_iface kind) {
    attributes.iface = kind;
    fid_mr* region = nullptr;
    int result = -FI_ENOKEY;
    for (int draw = 0; draw < kKeyDraws && result == -FI_ENOKEY; ++draw) {
      attributes.requested_key = random_number() >> (64 - 8 * key_bytes);
      result = fi_mr_regattr(domain_.get(), &attributes, 0, &region);
    }
    if (result == 0) made.reset(region);
    return result;
  };
  const int result = attempt(device ? FI_HMEM_CUDA : FI_HMEM_SYSTEM);
  return result == -FI_ENOSYS && device ? attempt(FI_HMEM_ROCR) : result;
}

Registration Provider::enroll(void* bytes, std::size_t size, std::uint64_t rights, fid_ep* endpoint,
                              DeviceNumber device) const {
  Registration made;
  library_.check(register_range({bytes, size}, rights, device, made.region), "fi_mr_regattr");
  fid_mr* region = made.region.get();
  if (has_mode(FI_MR_ENDPOINT)) {
    library_.check(fi_mr_bind(region, &endpoint->fid, 0), "fi_mr_bind");
    library_.check(fi_mr_enable(region), "fi_mr_enable");
  }
  made.key = {fi_mr_key(region),
              has_mode(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uintptr_t>(bytes) : 0};
  return made;
}

Registration Provider::enroll_local(void* bytes, std::size_t size, std::uint64_t rights,
                                    fid_ep* endpoint, DeviceNumber device) const {
  if (!device && !has_mode(FI_MR_LOCAL)) return {};
  return enroll(bytes, size, rights, endpoint, device);
}

}  // namespace ferry::fabric
