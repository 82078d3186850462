# Compiled, not run: the programs one folder up check what these calls do.
add_library(manual-snippets OBJECT snippets.cc)
ferry_configure(manual-snippets)
target_compile_options(manual-snippets PRIVATE -O0)
