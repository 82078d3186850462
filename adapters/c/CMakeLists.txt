# Part of the library itself, so that C programs link the same one as C++ programs.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
target_sources(ferry PRIVATE ${sources})
