#include "runtime/check/runner.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>

#include "abi/base/dtype.h"
#include "abi/base/error.h"
#include "abi/contract/binding/explain.h"
#include "registry/gatherer.h"
#include "registry/package_writer.h"
#include "runtime/check/buffer.h"
#include "runtime/check/channel.h"

namespace crosswarp::checking {
namespace {

using namespace calls;
using Kind = Ending::Kind;

// It frees the error.
Ending ending_of(cw_error* error) {
  if (error == nullptr) return {};
  const std::unique_ptr<cw_error, void (*)(cw_error*)> owned(error, cw_error_free);
  std::string_view message = cw_error_message(error);
  if (const std::string prefix = formatted("{}: ", cw_error_kernel(error)); message.starts_with(prefix)) {
    message.remove_prefix(prefix.size());
  }
  const cw_code code = cw_error_code(error);
  const Kind kind = code == CW_ERROR_KERNEL                               ? Kind::kFaulted
                    : code == CW_ERROR_LIMIT || code == CW_ERROR_CONTRACT ? Kind::kRefused
                    : code == CW_ERROR_INTERNAL                           ? Kind::kCrashed
                                                                          : Kind::kCannotRun;
  return {kind, cw_error_argument(error), std::string(message)};
}

// The handle lasts as long as the child does.
const cw_kernel* open_kernel(const std::string& bytes, const std::string& name) {
  cw_package* package = nullptr;
  cw_kernel* kernel = nullptr;
  cw_error* error = cw_package_open_memory(bytes.data(), bytes.size(), &package);
  if (error == nullptr) error = cw_package_kernel(package, name.c_str(), &kernel);
  cw_package_release(package);
  if (error != nullptr) throw Error(Code::kPackage, ending_of(error).message);
  return kernel;
}

// The child's part. It launches through the public API, as any other program would.
class Worker {
 public:
  Worker(const std::string& package, const Space& space, const Request& request)
      : kernel_(open_kernel(package, space.kernel.name)),
        space_(space),
        request_(request),
        to_python_(::dup(STDOUT_FILENO)) {
    // What kernels print would drown the report.
    ::dup2(::open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  }

  Ending run(const Case& call, uint64_t seed) const {
    std::map<size_t, Buffer> buffers;
    std::vector<uint64_t> addresses(call.arguments.size());
    for (size_t i = 0; i < addresses.size(); ++i) {
      if (!call.arguments[i].present || call.arguments[i].same_as) continue;
      const auto made = buffers.try_emplace(i, space_.kernel, space_.variant, i, call.arguments[i], seed);
      addresses[i] = made.first->second.address();
    }
    Message question{"call"};
    if (request_.compares) describe_arguments(call, buffers, question);
    Ending ending = launch(Passed(space_.kernel, space_.variant, call, addresses));
    if (ending.kind != Kind::kPassed || !request_.compares) return ending;
    describe_arguments(call, buffers, question);
    send_message(to_python_, question);
    const Message difference = receive_message(STDIN_FILENO);
    return difference.at(0).empty() ? Ending() : Ending{Kind::kDiffered, difference.at(0), difference.at(1)};
  }

 private:
  // Five fields for each: its name, mode, dtype, shape, and elements or value. None has no dtype.
  void describe_arguments(const Case& call, const std::map<size_t, Buffer>& buffers, Message& message) const {
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const Parameter& parameter = space_.kernel.parameters[i];
      const Given& given = call.arguments[i];
      const bool is_none = is_tensor(parameter) && !given.present;
      message.insert(
          message.end(),
          {parameter.name, fb::EnumNameMode(parameter.mode),
           std::string(is_none ? "" : name_of(space_.variant.arguments[i].dtype)), joined(given.shape, " "),
           given.present ? buffers.at(given.same_as.value_or(i)).elements() : describe_scalar(given.scalar)});
    }
  }

  Ending launch(const Passed& passed) const {
    const cw_launch_options options{.struct_size = sizeof options, .flags = CW_LAUNCH_CHECK, .device = {kDLCPU, 0}};
    // Compiling is not the kernel's time.
    cw_call* call = nullptr;
    cw_error* error = cw_call_prepare(kernel_, passed.args().data(), passed.args().size(), &options, &call);
    if (error == nullptr) {
      ::alarm(request_.timeout);
      error = cw_call_launch(call);
      ::alarm(0);
    }
    cw_call_release(call);
    // The generator gives an operator only the calls that it takes, and those that show a flaw.
    const bool is_flaw = is_operator(space_.variant) && error != nullptr && cw_error_code(error) == CW_ERROR_CONTRACT;
    Ending ending = ending_of(error);
    if (!is_flaw) return ending;
    ending.message = ending.message.substr(0, ending.message.rfind("\n  " + space_.variant.signature));
    return {Kind::kFlawed, ending.argument, "its signature takes this call, but its steps do not: " + ending.message};
  }

  const cw_kernel* kernel_;
  const Space& space_;
  const Request& request_;
  int to_python_;
};

void reply(int socket, const Ending& ending) {
  send_message(socket, {std::string(1, static_cast<char>(ending.kind)), ending.argument, ending.message});
}

[[noreturn]] void serve(int socket, const std::string& package, const Space& space, const Request& request) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGALRM, SIG_DFL);
  try {
    const Worker worker(package, space, request);
    for (Message asked; !(asked = receive_message(socket)).empty();) {
      std::istringstream values(asked.at(0));
      const Point point(std::istream_iterator<int64_t>(values), {});
      reply(socket, worker.run(space.realize(point), std::stoull(asked.at(1))));
    }
  } catch (const std::exception& error) {
    reply(socket, {.kind = Kind::kCannotRun, .message = error.what()});
  }
  ::_exit(0);
}

}  // namespace

std::string package_of_variant(const Package& package, const Space& space) {
  Gatherer gatherer;
  gatherer.manifest = {.name = package.manifest().name, .version = package.manifest().version};
  gatherer.add(package, {.name = space.kernel.name,
                         .parameters = space.kernel.parameters,
                         .variants = {space.variant},
                         .hints = space.kernel.hints});
  return write_package(std::move(gatherer.manifest), gatherer.images);
}

Ending Runner::run(const Point& point, uint64_t seed) {
  if (child_ == 0) start();
  // A child that has gone may still have left its reason.
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  send_message(socket_, {joined(point, " "), std::to_string(seed)});
  std::signal(SIGPIPE, before);
  if (const Message answer = receive_message(socket_); !answer.empty()) {
    return {static_cast<Kind>(answer.at(0).at(0)), answer.at(1), answer.at(2)};
  }
  const int status = stop();
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
    return {.kind = Kind::kTimedOut, .message = formatted("it had not finished after {} s", request_.timeout)};
  }
  const std::string cause =
      WIFSIGNALED(status) ? ::strsignal(WTERMSIG(status)) : formatted("status {}", WEXITSTATUS(status));
  return {.kind = Kind::kCrashed, .message = "the process that ran it ended: " + cause};
}

void Runner::start() {
  std::array<int, 2> ends{};
  std::cout.flush();
  const pid_t child = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? ::fork() : -1;
  if (child < 0) fail(Code::kMemory, "cannot start a process: {}", std::generic_category().message(errno));
  ::close(ends[child == 0 ? 0 : 1]);
  if (child == 0) serve(ends[1], bytes_, space_, request_);
  child_ = child;
  socket_ = ends[0];
}

// Gives the child's status. One that is not running a case ends when its socket does.
int Runner::stop() {
  int status = 0;
  if (child_ == 0) return status;
  ::close(socket_);
  TEMP_FAILURE_RETRY(::waitpid(child_, &status, 0));
  child_ = 0;
  return status;
}

}  // namespace crosswarp::checking
