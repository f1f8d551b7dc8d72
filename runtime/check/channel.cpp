#include "runtime/check/channel.h"

#include <unistd.h>

#include <cerrno>
#include <sstream>

#include "abi/base/format.h"

namespace crosswarp::checking {
namespace {

template <class Transfer, class Byte>
bool transfer_all(Transfer transfer, int descriptor, Byte* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(transfer(descriptor, bytes + done, size - done));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace

std::string packed(const Message& message) {
  std::string bytes =
      joined(message, " ", [](const std::string& field) { return std::to_string(field.size()); }) + '\n';
  for (const std::string& field : message) bytes += field;
  return bytes;
}

Message unpacked(std::string_view bytes) {
  size_t next = bytes.find('\n') + 1;
  std::istringstream sizes{std::string(bytes.substr(0, next))};
  Message message;
  for (size_t size = 0; sizes >> size; next += size) message.emplace_back(bytes.substr(next, size));
  return message;
}

bool send_message(int descriptor, const Message& message) {
  const std::string bytes = packed(message);
  return transfer_all(::write, descriptor, bytes.data(), bytes.size());
}

Message receive_message(int descriptor) {
  std::stringstream sizes;
  for (char c = 0; c != '\n'; sizes << c) {
    if (!transfer_all(::read, descriptor, &c, 1)) return {};
  }
  Message message;
  for (size_t size = 0; sizes >> size;) {
    if (!transfer_all(::read, descriptor, message.emplace_back(size, '\0').data(), size)) return {};
  }
  return message;
}

}  // namespace crosswarp::checking
