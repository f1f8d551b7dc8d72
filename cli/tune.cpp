// `crosswarp tune`: the sizes as they are typed, a progress bar, and the table of winners.
#include "runtime/tune/tune.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <ranges>

#include "abi/base/error.h"
#include "abi/base/names.h"
#include "abi/base/printable.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "frontends/contract/check_settings.h"
#include "registry/files.h"
#include "registry/package_writer.h"
#include "runtime/launch/device.h"

namespace crosswarp::cli {
namespace {

using Settings = std::vector<calls::Setting>;

// Commas make a list of values, except in a stride or between parentheses.
std::vector<std::string> values_of(const calls::Setting& setting) {
  const auto& [name, text] = setting;
  if (name.find('.') != std::string::npos || text.find('(') != std::string::npos || text.empty()) return {text};
  std::vector<std::string> values;
  for (const auto& part : std::views::split(text, ',')) values.emplace_back(part.begin(), part.end());
  return values;
}

// Lists are crossed. A name that comes again begins another group.
std::vector<Settings> calls_in(const Settings& settings) {
  std::vector<Settings> finished;
  std::vector<Settings> group(1);
  for (const calls::Setting& setting : settings) {
    if (std::ranges::count(group.front(), setting.first, &calls::Setting::first) > 0)
      std::ranges::move(std::exchange(group, {Settings()}), std::back_inserter(finished));
    const std::vector<std::string> values = values_of(setting);
    if (finished.size() + (group.size() * values.size()) > kMaxTimings)
      fail(Code::kUsage, "that makes more than {} sizes, which is the limit", kMaxTimings);
    for (const Settings& earlier : std::exchange(group, {})) {
      for (const std::string& value : values) group.emplace_back(earlier).emplace_back(setting.first, value);
    }
  }
  std::ranges::move(group, std::back_inserter(finished));
  return finished;
}

// It is drawn only on a terminal.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { draw(""); }

  void show(double fraction, const std::string& doing) const {
    constexpr int kWidth = 24;
    const std::string done(static_cast<size_t>(fraction * kWidth), '#');
    draw(formatted("[{:<{}}] {:3.0f}% {:.46}", done, kWidth, 100 * fraction, printable(doing)));
  }

 private:
  void draw(const std::string& line) const {
    if (is_shown_) std::cerr << "\r\x1b[K" << line << std::flush;
  }

  bool is_shown_ = ::isatty(STDERR_FILENO) != 0;
};

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      std::cout << printable(row[i]) << std::string(std::max(widths[i], row[i].size()) - row[i].size(), ' ');
    std::cout << '\n';
  }
}

std::vector<std::string> row_of(const tuning::Report& report) {
  const Timing& timing = report.timing;
  const size_t winner = timing.ranking.front();
  return {report.caller == report.kernel ? report.kernel->name
                                         : formatted("{} in {}", report.kernel->name, report.caller->name),
          describe_sizes(*report.tuning, timing),
          std::to_string(timing.ranking.size()),
          formatted("{:.1f}", report.untuned_microseconds),
          formatted("{:.1f}", timing.microseconds),
          formatted("{}: {}", winner, report.kernel->variants[winner].label)};
}

}  // namespace

void tune(const TuneRequest& request) {
  if (request.version && !is_version(*request.version))
    fail(Code::kUsage, "`{}` is no semantic version, such as 1.0.0", *request.version);
  check_writable(request.output);
  Package package = Package::read(request.file);
  std::vector<std::string> images(package.manifest().images.size());
  for (size_t i = 0; i < images.size(); ++i) images[i] = package.image(i);
  const tuning::Request wanted{request.kernel, calls_in(request.settings), follow_settings, request.device};
  std::vector<std::vector<std::string>> table{{"kernel", "sizes", "variants", "first (us)", "best (us)", "winner"}};
  Manifest manifest = [&] {
    const ProgressBar bar;
    return tuning::tune(std::move(package), wanted,
                        {.progress = [&](double fraction, const std::string& doing) { bar.show(fraction, doing); },
                         .report = [&](const tuning::Report& it) { table.push_back(row_of(it)); }});
  }();
  manifest.version = request.version.value_or(manifest.version);
  const Package tuned(write_package(std::move(manifest), images), "the tuned package");
  write_output(request.output, tuned.bytes());
  print_table(table);
  report(formatted("tuned for {}:", find_device(request.device).limits().model), tuned);
}

}  // namespace crosswarp::cli
