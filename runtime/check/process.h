// The child processes of a check, each of which talks to its parent through a socket (channel.h), and dies with it.
// They are forked, so the parent must have one thread.
#pragma once

#include <sys/types.h>

#include <functional>

#include "runtime/check/channel.h"

namespace crosswarp::checking {

class Child {
 public:
  // The child calls `serve` with its end of the socket, and then exits.
  explicit Child(const std::function<void(int socket)>& serve);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  int socket() const { return socket_; }
  // For one that has closed its socket: waits for it, and gives its status.
  int wait();

 private:
  pid_t id_ = 0;
  int socket_ = -1;
};

// "Segmentation fault", "status 3"
std::string describe_status(int status);

// Calls `work` for each index below `count`, each in a child, and `at_once` of those at a time. Gives `done` each
// result as it comes, or an empty one and the reason if the child died.
void run_jobs(size_t count, size_t at_once, const std::function<Message(size_t)>& work,
              const std::function<void(size_t, const Message&, const std::string& death)>& done);

}  // namespace crosswarp::checking
