#pragma once

#include <utility>

namespace ferry::runtime {

/// Something to do later on some thread. It manages its own lifetime.
class Action {
 public:
  enum class Kind : bool {
    internal,
    callback,  ///< The user's code, which may take long or wait.
  };

  explicit Action(Kind kind = Kind::internal) : kind_(kind) {}
  virtual void run() noexcept = 0;
  Kind kind() const { return kind_; }

  Action* next = nullptr;

 protected:
  ~Action() = default;

 private:
  Kind kind_;
};

/// A first-in, first-out list of items that have a `next` pointer.
template <class Item>
class Chain {
 public:
  bool empty() const { return first_ == nullptr; }
  void push(Item* item) {
    item->next = nullptr;
    (empty() ? first_ : last_->next) = item;
    last_ = item;
  }
  void push_front(Item* item) {
    if (empty()) last_ = item;
    item->next = std::exchange(first_, item);
  }
  Item* front() const { return first_; }
  Item* pop() {
    Item* item = first_;
    first_ = item->next;
    return item;
  }
  /// Turns a stack into the order in which it was pushed.
  static Item* reversed(Item* top) {
    Item* first = nullptr;
    while (top != nullptr) {
      Item* below = top->next;
      top->next = first;
      first = top;
      top = below;
    }
    return first;
  }

 private:
  Item* first_ = nullptr;
  Item* last_ = nullptr;
};

/// The actions that the current thread owes. They run from a loop when the outermost `Agenda` on
/// the thread's stack ends, which keeps them out of locks and keeps long chains off the stack.
class Agenda {
 public:
  Agenda();
  ~Agenda();
  Agenda(const Agenda&) = delete;
  Agenda& operator=(const Agenda&) = delete;

  /// Needs an `Agenda` on this thread's stack.
  static void add(Action* action);
  static void run_internal();
  /// For a thread about to block: runs what it owes now, even from within a callback.
  static void run_all();
  /// Whether callbacks are due, and this thread is not inside one.
  static bool owes_callbacks();
  static bool in_callback();
};

}  // namespace ferry::runtime
