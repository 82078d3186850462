// Fills an instance through Realm alone. The test looks for the module's counters in the log.

#include <realm.h>

#include <iostream>

int main(int argc, char** argv) {
  Realm::Runtime runtime;
  runtime.init(&argc, &argv);
  const Realm::Memory memory = Realm::Machine::MemoryQuery(Realm::Machine::get_machine())
                                   .only_kind(Realm::Memory::SYSTEM_MEM)
                                   .has_capacity(1)
                                   .first();
  const Realm::IndexSpace<1> space(Realm::Rect<1>(0, 999));
  Realm::RegionInstance instance;
  Realm::RegionInstance::create_instance(instance, memory, space, std::vector{sizeof(int)}, 0, {})
      .wait();
  std::vector<Realm::CopySrcDstField> fields(1);
  fields[0].set_field(instance, 0, sizeof(int));
  const int value = 42;
  space.fill(fields, {}, &value, sizeof value).wait();
  const bool filled = Realm::AffineAccessor<int, 1>(instance, 0)[999] == value;
  instance.destroy();
  runtime.shutdown();
  runtime.wait_for_shutdown();
  std::cerr << (filled ? "filled\n" : "wrong\n");
}
