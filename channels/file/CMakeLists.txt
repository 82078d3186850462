# It needs no library of its own, and shares the host's kernels, so it is part of the core.
target_sources(ferry PRIVATE
  open_file.cc party.cc plugin.cc quote.cc reader.cc shares.cc shuttle.cc writer.cc)
