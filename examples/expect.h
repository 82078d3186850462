#pragma once

#include <cstdlib>
#include <iostream>

/// Ends an example whose result is not what its text says.
inline void expect(bool holds, const char* claim) {
  std::cout << (holds ? "ok: " : "WRONG: ") << claim << std::endl;
  if (!holds) std::_Exit(EXIT_FAILURE);
}
