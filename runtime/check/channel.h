// Messages between the processes of one check: a line with the size of each field, and then the fields.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crosswarp::checking {

using Message = std::vector<std::string>;

// A message as one field of another, and back.
std::string packed(const Message& message);
Message unpacked(std::string_view bytes);

// False if nobody listens.
bool send_message(int descriptor, const Message& message);

// Empty if the other side has gone.
Message receive_message(int descriptor);

}  // namespace crosswarp::checking
