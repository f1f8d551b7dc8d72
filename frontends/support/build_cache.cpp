// A step has two kinds of entry. One, named by its key, lists the inputs of its last run. The other, named by the key
// and the state of those inputs, holds the outputs. So a list that is out of date can only cause a miss.
#include "frontends/support/build_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <mutex>
#include <sstream>
#include <thread>

#include "abi/base/error.h"
#include "abi/base/limits.h"
#include "frontends/support/diagnostic.h"
#include "frontends/support/inputs.h"
#include "registry/cache.h"
#include "registry/digest.h"
#include "registry/files.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Time = std::chrono::nanoseconds;

constexpr std::string_view kKind = "build";

// Length-prefixed, so that different lists never give the same bytes.
std::string packed(const std::vector<std::string>& parts) {
  std::string bytes;
  for (const std::string& part : parts) bytes.append(std::to_string(part.size())).append(":").append(part);
  return bytes;
}

std::vector<std::string> unpacked(const std::string& bytes) {
  std::vector<std::string> parts;
  std::istringstream stream(bytes);
  for (std::streamsize size = 0; stream >> size;) stream.ignore().read(parts.emplace_back(size, '\0').data(), size);
  return parts;
}

// What is there, and where it leads if it is a link.
std::string kind_of(const fs::path& path) {
  std::error_code ignored;
  const fs::file_type own = fs::symlink_status(path, ignored).type();
  if (own != fs::file_type::symlink) return std::to_string(static_cast<int>(own));
  return formatted("{} {}", static_cast<int>(fs::status(path, ignored).type()),
                   fs::read_symlink(path, ignored).native());
}

// What an input is compared by. Any change in this text is a cache miss.
std::string state_of(const std::string& input, const fs::path& base) {
  const std::string name = input.substr(1);
  if (input[0] == 'v') {
    const char* value = std::getenv(name.c_str());
    return value == nullptr ? "" : formatted("={}", value);
  }
  if (input[0] == 's') return kind_of(base / name);
  if (name.starts_with('/')) return stamp_of(name);
  try {
    return hex(sha256({read_file(base / name, kMaxPackageBytes)}));
  } catch (const Error&) {
    return stamp_of(base / name);
  }
}

CacheEntry outputs_entry(const std::string& key, const std::vector<std::string>& list, const fs::path& base) {
  std::vector<std::string> states;
  states.reserve(list.size());
  for (const std::string& input : list) states.push_back(state_of(input, base));
  return {kKind, {key, packed(list), packed(states)}};
}

Time time_of(const timespec& time) { return std::chrono::seconds(time.tv_sec) + Time(time.tv_nsec); }

// A start time that is later than the timestamp of every earlier edit. File times come from a coarse clock that ticks
// at least every 10 ms, hence the sleep.
Time next_tick() {
  std::this_thread::sleep_for(20ms);
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return time_of(now);
}

bool is_older(const fs::path& path, Time start) {
  return std::ranges::all_of(std::array{::stat, ::lstat}, [&](auto ask) {
    struct stat status{};
    // Some file systems count in whole seconds, or in pairs of them.
    return ask(path.c_str(), &status) == 0 && time_of(status.st_ctim) + (status.st_ctim.tv_nsec == 0 ? 2s : 0s) < start;
  });
}

// Whether no input changed after `start`. If one did, the compiler may have seen either state, so the
// run is not cached.
bool are_older(const std::vector<std::string>& list, const fs::path& base, Time start) {
  return std::ranges::all_of(list, [&](const std::string& input) {
    const fs::path path = base / input.substr(1);
    std::error_code ignored;
    const bool is_file = input[0] == 'r' || (input[0] == 's' && fs::is_regular_file(path, ignored));
    return !is_file || is_older(path, start);
  });
}

// Adds the files that were read to the depfile's list.
void note_inputs(const std::vector<std::string>& list, const fs::path& base) {
  for (const std::string& input : list) {
    if (input[0] == 'v') note_variable(input.substr(1));
    if (input[0] != 'r') continue;
    // A relative path may lead through a link in a work folder, which will soon be gone.
    std::error_code ignored;
    note_input(input[1] == '/' ? fs::path(input.substr(1)) : fs::canonical(base / input.substr(1), ignored));
  }
}

// Prints a line of progress, once for each source.
void announce(const std::string& source) {
  static std::mutex mutex;
  static std::set<std::string> announced{""};
  const std::scoped_lock lock(mutex);
  if (announced.insert(source).second) std::fprintf(stderr, "compiling %s\n", source.c_str());
}

}  // namespace

StepOutputs cached(const BuildStep& step, const std::function<StepOutputs(StepInputs&)>& make) {
  const std::string key = hex(sha256({CROSSWARP_VERSION, packed(step.key)}));
  const CacheEntry last_inputs(kKind, {key});
  StepOutputs outputs;
  const std::optional<std::string> known = last_inputs.read();
  if (const auto kept = known ? outputs_entry(key, unpacked(*known), step.base).read() : std::nullopt) {
    std::vector<std::string> parts = unpacked(*kept);
    for (size_t i = 0; i + 1 < parts.size(); i += 2) outputs[parts[i]] = std::move(parts[i + 1]);
    note_inputs(unpacked(*known), step.base);
    return outputs;
  }

  announce(step.source);
  const Time start = next_tick();
  StepInputs inputs;
  outputs = make(inputs);
  const std::vector<std::string> list(inputs.records.begin(), inputs.records.end());
  note_inputs(list, step.base);
  const CacheEntry entry = outputs_entry(key, list, step.base);
  if (inputs.repeatable && are_older(list, step.base, start)) {
    std::string bytes;
    for (const auto& [name, contents] : outputs) bytes += packed({name, contents});
    entry.write(bytes);
    last_inputs.write(packed(list));
  }
  return outputs;
}

Finished run_cached(BuildStep step, const Command& command, const fs::path& folder,
                    const std::function<std::vector<std::string>(StepInputs&)>& inspect) {
  step.key.insert(step.key.end(), {command.program, stamp_of(command.program)});
  std::optional<Finished> fresh;
  const StepOutputs outputs = cached(step, [&](StepInputs& inputs) {
    fresh = run(command);
    inputs = {.printed = fresh->output, .repeatable = fresh->status == 0};
    inputs.read(command.program);
    StepOutputs made{{"", fresh->output}};
    if (fresh->status != 0) return made;
    for (const std::string& name : inspect(inputs)) made[name] = read_file(folder / name, kMaxPackageBytes);
    return made;
  });
  if (fresh) return *fresh;
  for (const auto& [name, contents] : outputs) {
    if (!name.empty() && !(std::ofstream(folder / name, std::ios::binary) << contents << std::flush)) {
      throw BuildError(formatted("cannot write {}", (folder / name).native()));
    }
  }
  return {.output = outputs.at("")};
}

std::string stamp_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return "";
  return formatted("{} {} {} {}", status.st_ino, status.st_size, time_of(status.st_mtim).count(),
                   time_of(status.st_ctim).count());
}

std::string variables_like(std::initializer_list<std::string_view> prefixes) {
  std::vector<std::string> found;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); })) found.emplace_back(text);
  }
  std::ranges::sort(found);
  return packed(found);
}

}  // namespace crosswarp
