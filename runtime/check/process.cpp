#include "runtime/check/process.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <iostream>
#include <map>
#include <utility>

#include "abi/base/error.h"

namespace crosswarp::checking {

Child::Child(const std::function<void(int socket)>& serve) {
  std::array<int, 2> ends{};
  std::cout.flush();
  id_ = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? ::fork() : -1;
  if (id_ < 0) fail(Code::kMemory, "cannot start a process: {}", std::generic_category().message(errno));
  ::close(ends[id_ == 0 ? 0 : 1]);
  socket_ = ends[0];
  if (id_ != 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // An exception must not unwind into the parent's code.
  [&]() noexcept { serve(ends[1]); }();
  ::_exit(0);
}

Child::~Child() {
  if (id_ != 0) ::kill(id_, SIGKILL);
  wait();
  ::close(socket_);
}

int Child::wait() {
  int status = 0;
  if (id_ != 0) TEMP_FAILURE_RETRY(::waitpid(id_, &status, 0));
  id_ = 0;
  return status;
}

std::string describe_status(int status) {
  return WIFSIGNALED(status) ? ::strsignal(WTERMSIG(status)) : formatted("status {}", WEXITSTATUS(status));
}

void run_jobs(size_t count, size_t at_once, const std::function<Message(size_t)>& work,
              const std::function<void(size_t, const Message&, const std::string& death)>& done) {
  std::map<size_t, Child> running;
  for (size_t next = 0; next < count || !running.empty();) {
    for (; next < count && running.size() < at_once; ++next)
      running.try_emplace(next, [&](int socket) { send_message(socket, work(next)); });
    std::vector<pollfd> sockets;
    sockets.reserve(running.size());
    for (const auto& [index, child] : running) sockets.push_back({.fd = child.socket(), .events = POLLIN});
    ::poll(sockets.data(), sockets.size(), -1);
    auto job = running.begin();
    for (const pollfd& socket : sockets) {
      const auto current = job++;
      if (socket.revents == 0) continue;
      const Message result = receive_message(socket.fd);
      const int status = current->second.wait();
      done(running.extract(current).key(), result, result.empty() ? describe_status(status) : "");
    }
  }
}

}  // namespace crosswarp::checking
