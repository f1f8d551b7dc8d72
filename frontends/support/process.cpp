#include "frontends/support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <semaphore>
#include <system_error>

#include "abi/base/cores.h"
#include "frontends/support/diagnostic.h"

namespace crosswarp {
namespace {

constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
std::atomic<int> deferred_signal = 0;

void defer(int signal) { deferred_signal = signal; }

// Holds one of the process's job slots, of which there is one for each core.
struct JobSlot {
  JobSlot() { cores().acquire(); }
  JobSlot(const JobSlot&) = delete;
  JobSlot& operator=(const JobSlot&) = delete;
  ~JobSlot() { cores().release(); }

  static std::counting_semaphore<>& cores() {
    static std::counting_semaphore<> free(usable_cores());
    return free;
  }
};

// The process group of all our programs, and of theirs. Its leader waits for a pipe that only this process can write
// to, and kills the group when that closes. So nothing outlives this process, even after SIGKILL.
class Group {
 public:
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() {
    ::close(pipe_);
    TEMP_FAILURE_RETRY(::waitpid(leader_, nullptr, 0));
  }

  static pid_t id() {
    static const Group group;
    return group.leader_;
  }

 private:
  Group() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) == 0) leader_ = ::fork();
    if (leader_ < 0) throw BuildError("cannot start a process: " + std::generic_category().message(errno));
    if (leader_ == 0) {
      if (::setpgid(0, 0) != 0) ::_exit(1);
      ::dup2(ends[0], STDIN_FILENO);
      ::close(STDOUT_FILENO);
      ::close(STDERR_FILENO);
      // A new program holds none of this one's locks and pipes.
      ::execl("/bin/sh", "sh", "-c", "trap '' HUP INT QUIT TERM; read -r line; kill -s KILL 0", nullptr);
      ::_exit(127);
    }
    ::setpgid(leader_, leader_);
    ::close(ends[0]);
    pipe_ = ends[1];
  }

  pid_t leader_ = -1;
  int pipe_ = -1;
};

void stop_if_interrupted() {
  if (deferred_signal != 0) throw BuildError("interrupted");
}

// Reads until the child and all its descendants have closed the pipe. After a deferred signal, it
// kills their process group.
std::string read_output(int pipe, pid_t group) {
  constexpr int kPatienceMs = 50;
  std::string output;
  std::array<char, 65536> buffer;
  while (true) {
    if (deferred_signal != 0) ::kill(-group, SIGKILL);
    if (pollfd ready{.fd = pipe, .events = POLLIN}; ::poll(&ready, 1, kPatienceMs) <= 0) continue;
    const ssize_t count = TEMP_FAILURE_RETRY(::read(pipe, buffer.data(), buffer.size()));
    if (count <= 0) return output;
    output.append(buffer.data(), static_cast<size_t>(count));
  }
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_of(const Command& command) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string text = *variable;
    if (!command.environment.contains(text.substr(0, text.find('=')))) variables.push_back(text);
  }
  for (const auto& [name, value] : command.environment) variables.push_back(name + "=" + value);
  return variables;
}

[[noreturn]] void fail_to_start(const Command& command, int cause) {
  throw BuildError(formatted("cannot run {}: {}", command.program.native(), std::generic_category().message(cause)));
}

}  // namespace

Finished run(const Command& command) {
  if (::access(command.program.c_str(), X_OK) != 0) fail_to_start(command, errno);
  std::vector<std::string> words{std::filesystem::absolute(command.program)};
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  std::vector<std::string> variables = environment_of(command);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(variables);

  const JobSlot slot;
  stop_if_interrupted();
  const pid_t group = Group::id();
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start(command, errno);
  // posix_spawn cannot change directory before glibc 2.29.
  const pid_t child = ::fork();
  if (child == 0) {
    ::setpgid(0, group);
    if (command.has_fixed_addresses) ::personality(ADDR_NO_RANDOMIZE);
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(ends[1], STDOUT_FILENO);
    ::dup2(ends[1], STDERR_FILENO);
    if (command.directory.empty() || ::chdir(command.directory.c_str()) == 0)
      ::execve(argv[0], argv.data(), envp.data());
    ::_exit(127);
  }
  const int cause = errno;
  ::close(ends[1]);
  Finished finished{.output = read_output(ends[0], group)};
  ::close(ends[0]);
  if (child < 0) fail_to_start(command, cause);
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  finished.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  stop_if_interrupted();
  return finished;
}

DeferredSignals::DeferredSignals() {
  for (const int signal : kEndingSignals) {
    if (std::signal(signal, defer) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

DeferredSignals::~DeferredSignals() {
  for (const int signal : kEndingSignals) {
    if (std::signal(signal, SIG_DFL) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  if (deferred_signal != 0) std::raise(deferred_signal);
}

}  // namespace crosswarp
