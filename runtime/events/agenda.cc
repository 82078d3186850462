#include "runtime/events/agenda.h"

namespace ferry::runtime {
namespace {

/// Callbacks that wait run further callbacks, but only this deep.
constexpr int kMaxNestedCallbacks = 32;

struct Owed {
  Chain<Action> internal;
  Chain<Action> callbacks;
  int agendas = 0;  ///< Those opened since the innermost running callback began.
  int running_callbacks = 0;
};

constinit thread_local Owed owed;

}  // namespace

Agenda::Agenda() { ++owed.agendas; }

Agenda::~Agenda() {
  Owed& mine = owed;
  // A callback's own calls take effect before they return; only further callbacks wait for it.
  if (mine.agendas == 1) mine.running_callbacks == 0 ? run_all() : run_internal();
  --mine.agendas;
}

void Agenda::add(Action* action) {
  (action->kind() == Action::Kind::internal ? owed.internal : owed.callbacks).push(action);
}

void Agenda::run_internal() {
  for (Chain<Action>& internal = owed.internal; !internal.empty();) internal.pop()->run();
}

void Agenda::run_all() {
  Owed& mine = owed;
  for (run_internal(); !mine.callbacks.empty() && mine.running_callbacks < kMaxNestedCallbacks;
       run_internal()) {
    const int agendas = std::exchange(mine.agendas, 0);
    ++mine.running_callbacks;
    mine.callbacks.pop()->run();
    --mine.running_callbacks;
    mine.agendas = agendas;
  }
}

bool Agenda::owes_callbacks() { return !owed.callbacks.empty() && owed.running_callbacks == 0; }

bool Agenda::in_callback() { return owed.running_callbacks != 0; }

}  // namespace ferry::runtime
