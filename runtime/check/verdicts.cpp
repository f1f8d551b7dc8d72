#include "runtime/check/verdicts.h"

#include <algorithm>

namespace crosswarp::checking {
namespace {

std::string packed_findings(const std::vector<Finding>& findings) {
  Message all;
  for (const Finding& finding : findings) {
    Message fields{finding.kind, finding.argument, finding.message};
    for (const Message& chain : finding.places) fields.push_back(packed(chain));
    all.push_back(packed(fields));
  }
  return packed(all);
}

std::vector<Finding> findings_in(std::string_view bytes) {
  std::vector<Finding> findings;
  for (const std::string& each : unpacked(bytes)) {
    const Message fields = unpacked(each);
    Finding& finding = findings.emplace_back(fields.at(0), fields.at(1), fields.at(2));
    for (const std::string& chain : std::span(fields).subspan(3)) finding.places.push_back(unpacked(chain));
  }
  return findings;
}

}  // namespace

// Which thread wrote the neighbour of an unwritten element is by the way.
bool Finding::is_like(const Finding& other) const {
  return kind == other.kind && argument == other.argument &&
         ((kind == "unwritten" && !argument.empty()) || std::ranges::is_permutation(places, other.places));
}

Message message_of(const Ending& ending) {
  return {std::to_string(static_cast<int>(ending.kind)), ending.argument, ending.message,
          packed_findings(ending.findings)};
}

Ending ending_in(const Message& message) {
  return {static_cast<Ending::Kind>(std::stoi(message.at(0))), message.at(1), message.at(2),
          findings_in(message.at(3))};
}

Message message_of(const Result& result) {
  Message message{std::to_string(static_cast<int>(result.status)),
                  std::to_string(result.cases),
                  std::to_string(result.filled_cases),
                  std::to_string(result.huge_cases),
                  result.text,
                  packed_findings(result.findings),
                  result.call,
                  result.advice,
                  result.argument,
                  std::to_string(result.seed)};
  for (const auto& [name, value] : result.settings) message.insert(message.end(), {name, value});
  return message;
}

Result result_in(const Message& message) {
  Result result{.status = static_cast<Result::Status>(std::stoi(message.at(0))),
                .cases = std::stoull(message.at(1)),
                .filled_cases = std::stoull(message.at(2)),
                .huge_cases = std::stoull(message.at(3)),
                .text = message.at(4),
                .findings = findings_in(message.at(5)),
                .call = message.at(6),
                .advice = message.at(7),
                .argument = message.at(8),
                .seed = std::stoull(message.at(9))};
  for (size_t i = 10; i + 1 < message.size(); i += 2) result.settings.emplace_back(message[i], message[i + 1]);
  return result;
}

}  // namespace crosswarp::checking
