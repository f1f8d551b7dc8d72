#include "runtime/cpu/check/findings.h"

#include <algorithm>
#include <array>
#include <utility>

namespace crosswarp::cpu::check {
namespace {

constexpr size_t kMaxFindings = 32;

}  // namespace

const char* name_of(Finding::Kind kind) {
  constexpr std::array kNames{"bounds",    "wrap", "pointer", "alignment", "permission",
                              "unwritten", "race", "barrier", "cluster",   "failure"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string Findings::place(int32_t line) {
  places_.push_back(program_.lines().chain_at(line));
  return program_.source_line(line);
}

void Findings::add(Finding::Kind kind, std::string message, std::string argument) {
  Finding finding{kind, std::move(argument), std::move(message), std::exchange(places_, {})};
  const auto is_same = [&](const Finding& other) {
    return other.kind == kind && other.argument == finding.argument &&
           std::ranges::is_permutation(other.places, finding.places);
  };
  if (all.size() < kMaxFindings && std::ranges::none_of(all, is_same)) all.push_back(std::move(finding));
}

void Findings::stop(Finding::Kind kind, std::string message, std::string argument) {
  add(kind, std::move(message), std::move(argument));
  throw Stop();
}

bool Findings::names(int32_t line) const {
  const std::vector<std::string> chain = program_.lines().chain_at(line);
  return std::ranges::any_of(all,
                             [&](const Finding& finding) { return std::ranges::count(finding.places, chain) != 0; });
}

}  // namespace crosswarp::cpu::check
