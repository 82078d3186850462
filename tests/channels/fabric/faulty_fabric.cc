// Wraps libfabric. Each object that it makes gets copies of its tables of calls, with hooks in
// them.

#include <dlfcn.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "tests/channels/fabric/faults.h"

extern "C" ferry::test::Faults* ferry_test_faults() {
  static ferry::test::Faults faults;
  return &faults;
}
extern "C" ferry::test::Tallies* ferry_test_tallies() {
  static ferry::test::Tallies tallies;
  return &tallies;
}

namespace {

const ferry::test::Faults& faults() { return *ferry_test_faults(); }
int fault(std::string_view call) { return faults().before ? faults().before(call) : 0; }
void demand(int mode, bool met) {
  if ((faults().demands & mode) != 0 && !met) ++ferry_test_tallies()->breaches;
}

template <class Function>
Function* real(Function* /*like*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libfabric.so.1", RTLD_NOW), name));
}

template <class Table>
struct Hooked {
  Table table;
  const Table* real;
};

template <class Table>
const Table& real(const Table* table) {
  return *reinterpret_cast<const Hooked<Table>*>(table)->real;
}

template <class Table, class Change>
void hook(Table*& table, Change change) {
  static std::mutex mutex;
  static std::map<const Table*, Hooked<Table>> copies;
  const std::lock_guard guard(mutex);
  const auto [copy, added] = copies.try_emplace(table, Hooked<Table>{*table, table});
  if (added) change(copy->second.table);
  table = &copy->second.table;
}

/// A provider may write all over the context of an operation.
void scribble(void* context) { std::memset(context, 0xee, sizeof(fi_context2)); }

void adopt(fid& object) {
  ++ferry_test_tallies()->open_objects;
  hook(object.ops, [](fi_ops& ops) {
    ops.close = [](fid* self) {
      const int result = real(self->ops).close(self);
      if (result == 0) --ferry_test_tallies()->open_objects;
      return result;
    };
    ops.bind = [](fid* self, fid* other, std::uint64_t flags) {
      if (const int error = fault("bind")) return error;
      if (self->fclass != FI_CLASS_MR) return real(self->ops).bind(self, other, flags);
      self->context = other;
      return 0;
    };
    ops.control = [](fid* self, int command, void* argument) {
      if (const int error = fault("control")) return error;
      if (self->fclass != FI_CLASS_MR) return real(self->ops).control(self, command, argument);
      demand(FI_MR_ENDPOINT, self->context != nullptr);
      return 0;
    };
  });
}

template <class Object, class Open, class Hook>
int make(std::string_view call, Object** made, Open open, Hook hook_more) {
  if (const int error = fault(call)) return error;
  if (const int error = open()) return error;
  adopt((*made)->fid);
  hook_more(**made);
  return 0;
}

/// The offer as the provider made it.
fi_info plain(const fi_info& offer, fi_domain_attr& domain) {
  fi_info copy = offer;
  copy.domain_attr = &(domain = *offer.domain_attr);
  domain.mr_mode &= ~faults().demands;
  copy.caps &= ~FI_HMEM;
  return copy;
}

void tamper(const void* message, std::size_t size) {
  if (faults().tamper) faults().tamper({static_cast<std::byte*>(const_cast<void*>(message)), size});
}

template <auto Call>
ssize_t move(fid_ep* self, const fi_msg_rma* message, std::uint64_t flags) {
  if (const int error = fault("rma")) return error;
  for (std::size_t i = 0; i < message->iov_count; ++i) demand(FI_MR_LOCAL, message->desc[i]);
  scribble(message->context);
  return (real(self->rma).*Call)(self, message, flags);
}

void hook_endpoint(fid_ep& endpoint) {
  hook(endpoint.cm, [](fi_ops_cm& ops) {
    ops.getname = [](fid* self, void* name, std::size_t* size) {
      if (const int error = fault("getname")) return error;
      return real(reinterpret_cast<fid_ep*>(self)->cm).getname(self, name, size);
    };
  });
  hook(endpoint.msg, [](fi_ops_msg& ops) {
    ops.recv = [](fid_ep* self, void* room, std::size_t size, void* descriptor, fi_addr_t from,
                  void* context) -> ssize_t {
      if (const int error = fault("recv")) return error;
      demand(FI_MR_LOCAL, descriptor != nullptr);
      scribble(context);
      return real(self->msg).recv(self, room, size, descriptor, from, context);
    };
    ops.send = [](fid_ep* self, const void* message, std::size_t size, void* descriptor,
                  fi_addr_t to, void* context) -> ssize_t {
      if (const int error = fault("send")) return error;
      demand(FI_MR_LOCAL, descriptor != nullptr);
      scribble(context);
      tamper(message, size);
      return real(self->msg).send(self, message, size, descriptor, to, context);
    };
    ops.inject = [](fid_ep* self, const void* message, std::size_t size, fi_addr_t to) -> ssize_t {
      if (const int error = fault("send")) return error;
      tamper(message, size);
      return real(self->msg).inject(self, message, size, to);
    };
  });
  hook(endpoint.rma, [](fi_ops_rma& ops) {
    ops.readmsg = move<&fi_ops_rma::readmsg>;
    ops.writemsg = move<&fi_ops_rma::writemsg>;
  });
}

void hook_queue(fid_cq& queue) {
  // The reader of a queue asks for its error straight away.
  static thread_local fi_cq_err_entry spoiled;
  hook(queue.ops, [](fi_ops_cq& ops) {
    ops.read = [](fid_cq* self, void* entries, std::size_t most) -> ssize_t {
      if (const int error = fault("cq_read")) return error;
      const ssize_t count = real(self->ops).read(self, entries, most);
      const auto& entry = *static_cast<fi_cq_msg_entry*>(entries);
      if (count != 1 || (entry.flags & FI_RECV) != 0) return count;
      spoiled.op_context = entry.op_context;
      spoiled.err = -fault("completion");
      return spoiled.err != 0 ? -FI_EAVAIL : 1;
    };
    ops.readerr = [](fid_cq* self, fi_cq_err_entry* entry, std::uint64_t flags) -> ssize_t {
      if (spoiled.err == 0) return real(self->ops).readerr(self, entry, flags);
      *entry = std::exchange(spoiled, {});
      return 1;
    };
  });
}

void hook_addresses(fid_av& addresses) {
  hook(addresses.ops, [](fi_ops_av& ops) {
    ops.insert = [](fid_av* self, const void* name, std::size_t count, fi_addr_t* address,
                    std::uint64_t flags, void* context) {
      if (const int error = fault("av_insert")) return error;
      return real(self->ops).insert(self, name, count, address, flags, context);
    };
  });
}

void hook_domain(fid_domain& domain) {
  hook(domain.ops, [](fi_ops_domain& ops) {
    ops.av_open = [](fid_domain* self, fi_av_attr* wanted, fid_av** made, void* context) {
      const auto open = [&] { return real(self->ops).av_open(self, wanted, made, context); };
      return make("av_open", made, open, hook_addresses);
    };
    ops.cq_open = [](fid_domain* self, fi_cq_attr* wanted, fid_cq** made, void* context) {
      const auto open = [&] { return real(self->ops).cq_open(self, wanted, made, context); };
      return make("cq_open", made, open, hook_queue);
    };
    ops.endpoint = [](fid_domain* self, fi_info* offer, fid_ep** made, void* context) {
      fi_domain_attr attributes;
      fi_info info = plain(*offer, attributes);
      const auto open = [&] { return real(self->ops).endpoint(self, &info, made, context); };
      return make("endpoint", made, open, hook_endpoint);
    };
  });
  hook(domain.mr, [](fi_ops_mr& ops) {
    ops.regattr = [](fid* self, const fi_mr_attr* wanted, std::uint64_t flags, fid_mr** made) {
      if (wanted->iface != FI_HMEM_SYSTEM) return -FI_ENOSYS;
      const auto& table = real(reinterpret_cast<fid_domain*>(self)->mr);
      const auto open = [&] { return table.regattr(self, wanted, flags, made); };
      return make("mr_reg", made, open, [](fid_mr&) {});
    };
  });
}

}  // namespace

int fi_getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
               const fi_info* hints, fi_info** found) {
  if (const int error = fault("getinfo")) return error;
  fi_domain_attr attributes = *hints->domain_attr;
  fi_info asked = *hints;
  asked.domain_attr = &attributes;
  demand(~0, (attributes.mr_mode & faults().demands) == faults().demands);
  if (faults().offer) attributes.mr_mode = faults().offer(attributes.mr_mode);
  const std::uint64_t claimed = faults().claims_devices ? asked.caps & FI_HMEM : 0;
  asked.caps &= ~claimed;
  const int result = real(fi_getinfo, "fi_getinfo")(version, node, service, flags, &asked, found);
  for (fi_info* offer = result == 0 ? *found : nullptr; offer != nullptr; offer = offer->next) {
    offer->domain_attr->mr_mode |= faults().demands;
    offer->caps |= claimed;
  }
  return result;
}

fi_info* fi_dupinfo(const fi_info* info) {
  return fault("dupinfo") != 0 ? nullptr : real(fi_dupinfo, "fi_dupinfo")(info);
}
void fi_freeinfo(fi_info* info) { real(fi_freeinfo, "fi_freeinfo")(info); }
const char* fi_strerror(int error) { return real(fi_strerror, "fi_strerror")(error); }

int fi_fabric(fi_fabric_attr* wanted, fid_fabric** fabric, void* context) {
  const auto open_fabric = [&] { return real(fi_fabric, "fi_fabric")(wanted, fabric, context); };
  return make("fabric", fabric, open_fabric, [](fid_fabric& opened) {
    hook(opened.ops, [](fi_ops_fabric& ops) {
      ops.domain = [](fid_fabric* self, fi_info* offer, fid_domain** made, void* note) {
        fi_domain_attr attributes;
        fi_info info = plain(*offer, attributes);
        const auto open = [&] { return real(self->ops).domain(self, &info, made, note); };
        return make("domain", made, open, hook_domain);
      };
      ops.trywait = [](fid_fabric* self, fid** queues, int count) {
        if (const int error = fault("trywait")) return error;
        return real(self->ops).trywait(self, queues, count);
      };
    });
  });
}
