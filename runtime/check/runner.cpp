#include "runtime/check/runner.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iterator>
#include <map>
#include <ranges>
#include <sstream>

#include "abi/base/dtype.h"
#include "abi/base/error.h"
#include "abi/base/target.h"
#include "abi/contract/binding/explain.h"
#include "registry/gatherer.h"
#include "registry/package_writer.h"
#include "runtime/check/buffer.h"
#include "runtime/cpu/cpu.h"
#include "runtime/cpu/library.h"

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

void keep_finding(void* findings, const cw_llvm_cpu_finding* found) {
  Finding& finding =
      static_cast<std::vector<Finding>*>(findings)->emplace_back(found->kind, found->argument, found->message);
  for (const auto& chain : std::views::split(std::string_view(found->places), '\n')) {
    finding.places.emplace_back();
    for (const auto& place : std::views::split(chain, '\t'))
      finding.places.back().emplace_back(place.begin(), place.end());
  }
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

  Ending run(const Case& call, uint64_t seed, Trial trial) const {
    std::map<size_t, Buffer> buffers;
    std::vector<uint64_t> addresses(call.arguments.size());
    // An operator's later steps read what its earlier ones would have written.
    bool trusts_values = !is_operator(space_.variant);
    for (size_t i = 0; i < addresses.size(); ++i) {
      if (!call.arguments[i].present || call.arguments[i].same_as) continue;
      const Buffer& buffer =
          buffers.try_emplace(i, space_.kernel, space_.variant, i, call.arguments[i], seed, trial == Trial::kHuge)
              .first->second;
      addresses[i] = buffer.address();
      trusts_values = trusts_values && buffer.is_as_asked();
    }
    const bool compares = request_.compares && trial == Trial::kOrdinary;
    Message question{"call"};
    if (compares) describe_arguments(call, buffers, question);
    std::vector<Finding> findings;
    *cpu::library().inquiry = {trial == Trial::kHuge, trusts_values, &findings, keep_finding};
    Ending ending = launch(Passed(space_.kernel, space_.variant, call, addresses));
    *cpu::library().inquiry = {};
    ending.findings = std::move(findings);
    if (ending.kind != Kind::kPassed || !compares) return ending;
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

void serve(int socket, const std::string& package, const Space& space, const Request& request) {
  std::signal(SIGALRM, SIG_DFL);
  ::setenv(cpu::kTargetVariable, name_of(Target{static_cast<int>(space.device.capability)}).c_str(), 1);
  try {
    const Worker worker(package, space, request);
    for (Message asked; !(asked = receive_message(socket)).empty();) {
      std::istringstream values(asked.at(0));
      const Point point(std::istream_iterator<int64_t>(values), {});
      send_message(socket, message_of(worker.run(space.realize(point), std::stoull(asked.at(1)),
                                                 static_cast<Trial>(asked.at(2).at(0)))));
    }
  } catch (const std::exception& error) {
    send_message(socket, message_of(Ending{.kind = Kind::kCannotRun, .message = error.what()}));
  }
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

Ending Runner::run(const Point& point, uint64_t seed, Trial trial) {
  Ending ending = ask({joined(point, " "), std::to_string(seed), std::string(1, static_cast<char>(trial))});
  if (ending.kind > Kind::kCannotRun && ending.findings.empty())
    ending.findings.push_back({ending.kind == Kind::kDiffered ? "result" : "failure", ending.argument, ending.message});
  return ending;
}

Ending Runner::ask(const Message& question) {
  if (!child_) child_.emplace([&](int socket) { serve(socket, bytes_, space_, request_); });
  // A child that has gone may still have left its reason.
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  send_message(child_->socket(), question);
  std::signal(SIGPIPE, before);
  if (const Message answer = receive_message(child_->socket()); !answer.empty()) return ending_in(answer);
  const int status = child_->wait();
  child_.reset();
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
    return {.kind = Kind::kTimedOut, .message = formatted("it had not finished after {} s", request_.timeout)};
  }
  return {.kind = Kind::kCrashed, .message = "the process that ran it ended: " + describe_status(status)};
}

}  // namespace crosswarp::checking
