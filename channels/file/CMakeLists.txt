# It needs no library of its own, and shares the host's kernels, so it is part of the core.
target_sources(ferry PRIVATE
  channel.cc open_file.cc party.cc plugin.cc quote.cc shares.cc shuttle.cc)
