#include "tests/channels/fabric/bare_fabric.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace ferry::test {
namespace {

long check(long result) {
  if (result < 0) throw std::runtime_error(fi_strerror(static_cast<int>(-result)));
  return result;
}

}  // namespace

BareFabric::BareFabric(const std::string& provider, const std::string& interface,
                       std::span<std::byte> region)
    : region_(region) {
  fi_info* hints = fi_allocinfo();
  hints->fabric_attr->prov_name = strdup(provider.c_str());
  hints->ep_attr->type = FI_EP_RDM;
  hints->caps = FI_MSG | FI_RMA;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  const int found = fi_getinfo(FI_VERSION(1, 11), nullptr, nullptr, 0, hints, &info_);
  fi_freeinfo(hints);
  check(found);
  fi_info* info = info_;
  while (provider != "shm" && info != nullptr && interface != info->domain_attr->name) {
    info = info->next;
  }
  if (info == nullptr) throw std::runtime_error("no such interface: " + interface);

  fid_fabric* fabric = nullptr;
  fid_domain* domain = nullptr;
  fid_mr* registration = nullptr;
  fi_av_attr address_attributes{};
  fi_cq_attr queue_attributes{};
  queue_attributes.format = FI_CQ_FORMAT_CONTEXT;
  check(fi_fabric(info->fabric_attr, &fabric, nullptr));
  check(fi_domain(fabric, info, &domain, nullptr));
  check(fi_av_open(domain, &address_attributes, &addresses_, nullptr));
  check(fi_cq_open(domain, &queue_attributes, &queue_, nullptr));
  check(fi_mr_reg(domain, region.data(), region.size(), FI_REMOTE_READ | FI_REMOTE_WRITE, 0, 1, 0,
                  &registration, nullptr));
  check(fi_endpoint(domain, info, &endpoint_, nullptr));
  opened_ = {&endpoint_->fid,  &registration->fid, &queue_->fid,
             &addresses_->fid, &domain->fid,       &fabric->fid};
  check(fi_ep_bind(endpoint_, &addresses_->fid, 0));
  check(fi_ep_bind(endpoint_, &queue_->fid, FI_TRANSMIT | FI_RECV));
  check(fi_enable(endpoint_));

  std::size_t size = card_.name.size();
  check(fi_getname(&endpoint_->fid, card_.name.data(), &size));
  card_.key = fi_mr_key(registration);
  if ((info->domain_attr->mr_mode & FI_MR_VIRT_ADDR) != 0) {
    card_.base = reinterpret_cast<std::uintptr_t>(region.data());
  }
}

BareFabric::~BareFabric() {
  for (fid* object : opened_) fi_close(object);
  fi_freeinfo(info_);
}

void BareFabric::meet(const Card& peer) {
  peer_ = peer;
  check(fi_av_insert(addresses_, peer_.name.data(), 1, &to_, 0, nullptr));
}

std::size_t BareFabric::poll() {
  std::array<fi_cq_entry, 16> entries;
  const ssize_t count = fi_cq_read(queue_, entries.data(), entries.size());
  return count == -FI_EAGAIN ? 0 : static_cast<std::size_t>(check(count));
}

void BareFabric::move(bool writes, std::size_t size, std::size_t chunk, std::uint64_t flags) {
  std::size_t in_flight = 0;
  for (std::size_t at = 0; at < size || in_flight != 0;) {
    if (at < size) {
      const iovec local{&region_[at], std::min(chunk, size - at)};
      const fi_rma_iov remote{peer_.base + at, local.iov_len, peer_.key};
      const fi_msg_rma message{&local, nullptr, 1, to_, &remote, 1, this, 0};
      const ssize_t result =
          (writes ? fi_writemsg : fi_readmsg)(endpoint_, &message, flags | FI_COMPLETION);
      if (result != -FI_EAGAIN) {
        check(result);
        at += local.iov_len;
        ++in_flight;
      }
    }
    in_flight -= poll();
  }
}

}  // namespace ferry::test
