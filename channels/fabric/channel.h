#pragma once

#include <memory>

#include "channels/fabric/node.h"

namespace ferry::fabric {

/// The node has been started.
std::unique_ptr<Channel> make_channel(std::shared_ptr<Node> node);

}  // namespace ferry::fabric
