#include "runtime/tune/calls.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "abi/base/error.h"
#include "abi/contract/calls/generator.h"
#include "abi/contract/features.h"
#include "abi/contract/tunings.h"

namespace crosswarp::tuning {
namespace {

using calls::Setting;

constexpr int64_t kMaxTunedElements = int64_t{1} << 32;

bool has_a_choice(const Kernel& kernel) {
  for (size_t i = 0; i < kernel.variants.size(); ++i) {
    if (tuning_around(kernel, i).variants.size() > 1) return true;
  }
  return false;
}

std::vector<const Kernel*> kernels_to_tune(const Package& package, const std::string& name) {
  const Manifest& manifest = package.manifest();
  const Callees all = kernels_by_name(manifest);
  std::vector<const Kernel*> chosen;
  for (const Kernel* kernel : package.public_kernels()) {
    if (name.empty() || kernel->name == name) chosen.push_back(kernel);
  }
  if (chosen.empty()) {
    fail(Code::kNotFound, "{} has no kernel '{}'; it has {}", manifest.name, name,
         joined(package.public_kernels(), ", ", [](const Kernel* kernel) { return kernel->name; }));
  }
  for (const Kernel& kernel : manifest.kernels) {
    if (const auto reason = missing_features(kernel)) fail(Code::kPackage, "{}: {}", kernel.name, *reason);
    if (kernel.variants.front().overload == 0)
      fail(Code::kUsage, "{} was built before tuning existed; build it again", manifest.name);
  }
  std::erase_if(chosen, [&](const Kernel* kernel) {
    const auto offers = [](const auto& callee) { return has_a_choice(*callee.second); };
    return !has_a_choice(*kernel) && std::ranges::none_of(callees_of(*kernel, all), offers);
  });
  if (chosen.empty()) {
    fail(Code::kUsage, "{} has nothing to tune: no contract has two variants for the same dtypes and shapes of outputs",
         name.empty() ? manifest.name : name);
  }
  return chosen;
}

// The value that a variant's label gives a name, as "T=f16, BLOCK=64" gives "f16" to T.
std::optional<std::string> value_in_label(const Variant& variant, const std::string& name) {
  const std::string label = ", " + variant.label + ",";
  const size_t at = label.find(", " + name + "=");
  if (at == std::string::npos) return std::nullopt;
  const size_t begin = at + name.size() + 3;
  return label.substr(begin, label.find(',', begin) - begin);
}

class CallMaker {
 public:
  CallMaker(const Package& package, const Request& request, const DeviceLimits& device)
      : request_(request), device_(device), all_(package.kernels()) {}

  void add(std::span<const Kernel* const> kernels, std::span<const Setting> settings) {
    followed_.clear();
    obstacle_.clear();
    bool has_call = false;
    for (const Kernel* kernel : kernels) {
      for (const Variant& variant : kernel->variants) has_call |= add(*kernel, variant, settings);
    }
    for (const auto& [name, value] : settings) {
      if (!followed_.contains(name))
        fail(Code::kUsage, "nothing that can be tuned has a parameter, symbol or type '{}'", name);
    }
    if (!has_call) fail(Code::kUsage, "{}", obstacle_.empty() ? "no variant has these types and constants" : obstacle_);
  }

  std::vector<SizedCall> calls;

 private:
  bool add(const Kernel& kernel, const Variant& variant, std::span<const Setting> settings) {
    std::vector<Setting> sizes;
    bool is_wanted = true;
    for (const Setting& setting : settings) {
      const std::optional<std::string> own = value_in_label(variant, setting.first);
      own ? void(followed_.insert(setting.first)) : sizes.push_back(setting);
      is_wanted = is_wanted && own.value_or(setting.second) == setting.second;
    }
    auto space =
        std::make_unique<calls::Space>(kernel, variant, callees_of(kernel, all_), device_, calls::Purpose::kCompare);
    for (Setting& size : sizes) {
      if (size.first != "batch" || space->batch_axes.empty()) continue;
      followed_.insert(std::exchange(size.first, calls::kBatchName));
    }
    request_.follow(*space, sizes);
    followed_.insert(space->followed.begin(), space->followed.end());
    if (!is_wanted || !has_all_sizes(*space)) return false;
    calls::Generator generator(*space, {}, 0);
    const std::optional<calls::Point> point = generator.next();
    if (!point)
      return refuse(variant, formatted("{} takes no call of these sizes: {}", kernel.name, generator.obstacle()));
    calls::Case call = space->realize(*point);
    const std::string text = formatted("{}({})", kernel.name, calls::describe(kernel, variant, call));
    if (std::ranges::any_of(call.arguments, [](const calls::Given& it) { return it.size() > kMaxTunedElements; }))
      fail(Code::kLimit, "{} has a tensor of more than {} elements, which is the limit for tuning", text,
           kMaxTunedElements);
    if (made_.insert(text).second) calls.push_back({std::move(space), std::move(call)});
    return true;
  }

  bool has_all_sizes(const calls::Space& space) {
    std::vector<std::string> missing;
    const auto is_given = [&](std::string_view name) { return std::ranges::count(space.followed, name) > 0; };
    if (!space.batch_axes.empty() && !is_given(calls::kBatchName)) missing.emplace_back("batch");
    for (const calls::Space::Symbol& symbol : space.symbols) {
      if (!is_given(symbol.name)) missing.push_back(symbol.name);
    }
    return missing.empty() || refuse(space.variant, formatted("{} needs its sizes: give {}=SIZE", space.kernel.name,
                                                              joined(missing, "=SIZE ")));
  }

  bool refuse(const Variant& variant, const std::string& reason) {
    if (obstacle_.empty()) obstacle_ = formatted("{}\n  {}", reason, variant.signature);
    return false;
  }

  const Request& request_;
  const DeviceLimits& device_;
  Callees all_;
  std::set<std::string> made_;
  std::set<std::string> followed_;
  std::string obstacle_;
};

}  // namespace

std::vector<SizedCall> make_calls(const Package& package, const Request& request, const DeviceLimits& device) {
  const std::vector<const Kernel*> kernels = kernels_to_tune(package, request.kernel);
  CallMaker maker(package, request, device);
  for (const std::vector<Setting>& settings : request.sizes) maker.add(kernels, settings);
  return std::move(maker.calls);
}

}  // namespace crosswarp::tuning
