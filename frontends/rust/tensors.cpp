#include "frontends/rust/tensors.h"

#include <algorithm>
#include <cctype>

namespace crosswarp::rust {
namespace {

std::vector<std::string> extents_of(const Passed& passed) {
  std::vector<std::string> extents;
  if (passed.batch) extents.emplace_back("batch");
  for (const std::string& dim : passed.dims) {
    const bool is_word = std::ranges::all_of(dim, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    extents.push_back(is_word ? dim : "(" + dim + ")");
  }
  return extents;
}

}  // namespace

std::map<int64_t, PassedTensor> tensors_of(const Entry& entry, const Request& request) {
  std::map<int64_t, PassedTensor> tensors;
  for (const auto& [position, space] : entry.spaces) {
    const SourceParameter& parameter = entry.parameters[position];
    auto passed = std::ranges::find(request.arguments, parameter.name, &Passed::keyword);
    if (position < request.arguments.size() && request.arguments[position].keyword.empty()) {
      passed = request.arguments.begin() + static_cast<ptrdiff_t>(position);
    }
    if (passed == request.arguments.end() || passed->kind != Passed::Kind::kTensor) return {};
    PassedTensor tensor{&parameter, &*passed, space, extents_of(*passed)};
    if (parameter.matrix && (tensor.extents.empty() || tensor.extents.size() > 2)) return {};
    if (parameter.rank && std::ssize(tensor.extents) != *parameter.rank) return {};
    tensors.emplace(parameter.words.front().parameter, std::move(tensor));
  }
  return tensors;
}

}  // namespace crosswarp::rust
