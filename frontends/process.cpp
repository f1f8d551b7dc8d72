#include "frontends/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "frontends/diagnostic.h"

namespace crosswarp {
namespace {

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

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start(command, errno);
  // posix_spawn cannot change directory before glibc 2.29.
  const pid_t child = ::fork();
  if (child == 0) {
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(ends[1], STDOUT_FILENO);
    ::dup2(ends[1], STDERR_FILENO);
    if (command.directory.empty() || ::chdir(command.directory.c_str()) == 0)
      ::execve(argv[0], argv.data(), envp.data());
    ::_exit(127);
  }
  const int cause = errno;
  ::close(ends[1]);
  Finished finished;
  std::array<char, 65536> buffer;
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(::read(ends[0], buffer.data(), buffer.size()))) > 0;) {
    finished.output.append(buffer.data(), static_cast<size_t>(count));
  }
  ::close(ends[0]);
  if (child < 0) fail_to_start(command, cause);
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  finished.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return finished;
}

}  // namespace crosswarp
