// `crosswarp check`: the checker's reports, as lines for a person, as JSON, or as messages for Python.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "abi/base/error.h"
#include "abi/base/printable.h"
#include "cli/commands.h"
#include "frontends/contract/check_settings.h"
#include "runtime/check/channel.h"

namespace crosswarp::cli {
namespace {

using checking::Report;
using checking::Result;
using Status = Result::Status;

const char* word_for(Status status) {
  return std::array{"excused", "passed", "not run", "failed"}.at(static_cast<size_t>(status));
}

std::string quoted_for_shell(const std::string& word) {
  constexpr std::string_view kSafe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(kSafe) == std::string::npos) return word;
  return "'" + joined(word, "", [](char c) { return c == '\'' ? std::string(R"('\'')") : std::string(1, c); }) + "'";
}

std::string command_for(const Report& report, const Result& result, const std::string& file,
                        const checking::Request& request) {
  std::vector<std::string> words{"crosswarp", "check", file.starts_with('-') ? "./" + file : file, report.kernel};
  for (const auto& [name, value] : result.settings) words.push_back(name + "=" + value);
  words.insert(words.end(), {"--variant", std::to_string(report.variant), "--cases", "1"});
  if (!result.gpu.empty()) words.insert(words.end(), {"--target", result.gpu});
  if (result.seed != 0) words.insert(words.end(), {"--seed", std::to_string(result.seed)});
  if (request.timeout != checking::Request().timeout)
    words.insert(words.end(), {"--timeout", std::to_string(request.timeout)});
  return joined(words, " ", quoted_for_shell);
}

// Every line but the first is indented.
void print_entry(std::string_view text) {
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    std::cout << printable(std::string(text.substr(0, end))) << "\n  ";
  }
  std::cout << printable(std::string(text)) << '\n' << std::flush;
}

std::string describe_failure(const Result& result) {
  return formatted("{}\ncall: {}{}{}", result.text, result.call,
                   result.gpu.empty() ? "" : "\nPTX: " + joined(result.targets),
                   result.advice.empty() ? "" : "\nnote: " + result.advice);
}

// With the targets, unless the reason holds for the whole variant.
std::string describe_omission(const Report& report, const Result& result) {
  return report.results.size() == 1 || result.targets.empty()
             ? result.text
             : formatted("for {}, {}", joined(result.targets), result.text);
}

std::vector<Result> with_status(const Report& report, Status status) {
  std::vector<Result> found;
  std::ranges::copy_if(report.results, std::back_inserter(found),
                       [&](const Result& it) { return it.status == status; });
  return found;
}

void print(const Report& report, const std::string& file, const checking::Request& request) {
  const std::vector<Result> passed = with_status(report, Status::kPassed);
  const std::string ran = "PTX for " + joined(passed, "; ", [](const Result& it) { return joined(it.targets); });
  std::vector<std::string> lines;
  if (report.status() == Status::kFailed) lines.emplace_back("FAILED");
  if (report.status() == Status::kPassed) {
    const Result least = std::ranges::min(passed, {}, &Result::cases);
    lines.push_back(formatted("ok, {} case{} ({})", least.cases, least.cases == 1 ? "" : "s", ran));
    if (!least.text.empty()) lines.push_back("note: " + least.text);
  }
  for (const Result& result : with_status(report, Status::kFailed))
    lines.push_back(formatted("{}\nrepeat: {}", describe_failure(result), command_for(report, result, file, request)));
  for (const Status status : {Status::kNotRun, Status::kExcused}) {
    for (const Result& result : with_status(report, status))
      lines.push_back(formatted("{}: {}", word_for(status), describe_omission(report, result)));
  }
  if (report.status() != Status::kPassed && !passed.empty()) lines.push_back("ok: " + ran);
  print_entry(formatted("{}: {}", report.title, joined(lines, "\n")));
}

void send(const Report& report) {
  for (const Result& result : report.results) {
    checking::Message message{
        word_for(result.status),
        report.kernel,
        std::to_string(report.variant),
        report.title,
        std::to_string(result.cases),
        result.status == Status::kFailed ? describe_failure(result) : describe_omission(report, result),
        result.argument,
        std::to_string(result.seed),
        result.gpu};
    for (const auto& [name, value] : result.settings) message.insert(message.end(), {name, value});
    checking::send_message(STDOUT_FILENO, message);
  }
}

nlohmann::ordered_json json_of(const Report& report, const std::string& file, const checking::Request& request) {
  nlohmann::ordered_json json{{"kernel", report.kernel},
                              {"variant", report.variant},
                              {"title", report.title},
                              {"status", word_for(report.status())}};
  for (const Result& result : report.results) {
    nlohmann::ordered_json& run = json["runs"].emplace_back();
    run = {{"targets", result.targets},       {"status", word_for(result.status)},
           {"cases", result.cases},           {"bad_value_cases", result.filled_cases},
           {"huge_cases", result.huge_cases}, {"findings", nlohmann::ordered_json::array()}};
    for (const auto& [kind, argument, message, places] : result.findings)
      run["findings"].push_back({{"kind", kind}, {"argument", argument}, {"message", message}, {"places", places}});
    if (result.status == Status::kFailed) {
      run["call"] = result.call;
      run["repeat"] = command_for(report, result, file, request);
    } else if (result.status != Status::kPassed) {
      run["reason"] = result.text;
    }
  }
  return json;
}

}  // namespace

bool check(const fs::path& file, checking::Request request, CheckOutput output) {
  request.follow = follow_settings;
  std::map<Status, size_t> counts;
  nlohmann::ordered_json variants = nlohmann::ordered_json::array();
  const auto show = [is_terminal = ::isatty(STDERR_FILENO) != 0](const std::string& progress) {
    if (is_terminal) std::cerr << "\r\033[K" << progress << std::flush;
  };
  const auto report = [&](const Report& it) {
    ++counts[it.status()];
    show("");
    if (output == CheckOutput::kJson) variants.push_back(json_of(it, file, request));
    if (output == CheckOutput::kLines) print(it, file, request);
    if (output == CheckOutput::kMessages) send(it);
  };
  const auto progress = [&](size_t done, size_t all) {
    show(done < all ? formatted("checked {} of {}", done, all) : "");
  };
  checking::check(Package::read(file), request, {report, progress});

  using enum Result::Status;
  if (output == CheckOutput::kJson) {
    const nlohmann::ordered_json json{{"passed", counts[kPassed]},
                                      {"failed", counts[kFailed]},
                                      {"not_run", counts[kNotRun]},
                                      {"excused", counts[kExcused]},
                                      {"variants", variants}};
    std::cout << json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) << '\n';
  } else if (output == CheckOutput::kLines) {
    std::cout << formatted("{} passed, {} failed, {} not run{}\n", counts[kPassed], counts[kFailed], counts[kNotRun],
                           counts[kExcused] != 0 ? formatted(", {} excused", counts[kExcused]) : "");
    if (counts[kNotRun] != 0)
      std::cerr << "error: what was not run has not passed. To allow that, give --excuse its kernel or its target\n";
  }
  return counts[kFailed] + counts[kNotRun] == 0;
}

}  // namespace crosswarp::cli
