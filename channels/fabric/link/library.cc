#include "channels/fabric/link/library.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "ferry/status.h"

namespace ferry::fabric {
namespace {

/// Goes by where the handler's code is, since the application may be installing its own meanwhile.
bool is_a_providers(const struct sigaction& action) {
  constexpr std::array kLibraries{"/libfabric.", "/libpsm", "/libinfinipath."};
  Dl_info found{};
  if (dladdr(reinterpret_cast<void*>(action.sa_handler), &found) == 0) return false;
  return std::ranges::any_of(kLibraries, [path = std::string_view(found.dli_fname)](auto name) {
    return path.find(name) != std::string_view::npos;
  });
}

template <class Function>
void find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) {
    throw Error(Code::unsupported, std::string("`network.library` is no libfabric: ") + dlerror());
  }
}

}  // namespace

SignalKeeper::SignalKeeper() {
  for (int signal = 1; signal < std::ssize(kept_); ++signal) {
    sigaction(signal, nullptr, &kept_[signal]);
  }
}

SignalKeeper::~SignalKeeper() {
  for (int signal = 1; signal < std::ssize(kept_); ++signal) {
    struct sigaction now {};
    sigaction(signal, nullptr, &now);
    if (now.sa_handler != kept_[signal].sa_handler && is_a_providers(now) &&
        !is_a_providers(kept_[signal])) {
      sigaction(signal, &kept_[signal], nullptr);
    }
  }
}

Library::Library(const std::string& name) {
  const SignalKeeper keeper;
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) {
    throw Error(Code::unsupported, std::string("libfabric is not to be had: ") + dlerror());
  }
  find(library, "fi_getinfo", getinfo);
  find(library, "fi_dupinfo", dupinfo);
  find(library, "fi_freeinfo", freeinfo);
  find(library, "fi_fabric", fabric);
  find(library, "fi_strerror", strerror);
}

std::string Library::describe(long error, const char* call) const {
  return std::string(call) + " failed: " + strerror(static_cast<int>(std::abs(error)));
}

void Library::check(long result, const char* call) const {
  if (result >= 0) return;
  throw Error(result == -FI_ENOMEM ? Code::out_of_memory : Code::peer_error,
              describe(result, call));
}

}  // namespace ferry::fabric
