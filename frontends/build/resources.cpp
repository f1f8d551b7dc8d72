#include "frontends/build/resources.h"

#include <charconv>

#include "abi/base/format.h"
#include "abi/ptx/cubin.h"

namespace crosswarp {
namespace {

// The number before the first `words` in `text`, or 0.
int64_t number_before(std::string_view words, std::string_view text) {
  const size_t end = text.find(words);
  int64_t number = 0;
  if (end != std::string_view::npos) std::from_chars(&text[text.rfind(' ', end - 1) + 1], &text[end], number);
  return number;
}

}  // namespace

Resources resources_of(const Assembled& assembled, std::string_view entry) {
  std::string_view report = assembled.report;
  const size_t begin = report.find(formatted("Function properties for {}\n", entry));
  if (begin == std::string_view::npos) {
    const auto [registers, stack_bytes, shared_bytes] = read_cubin_resources(assembled.cubin);
    return {registers, stack_bytes, std::nullopt, static_cast<int64_t>(shared_bytes)};
  }
  report = report.substr(begin, report.find('\n', report.find(" registers", begin)) - begin);
  return {number_before(" registers", report), number_before(" bytes stack frame", report),
          number_before(" bytes spill stores", report), number_before(" bytes smem", report)};
}

Hint resources_hint(const Resources& resources, const Image& cubin, const Variant& variant) {
  std::string text = formatted("{} registers, ", resources.registers);
  if (resources.spilled_bytes > 0) {
    text += formatted("{} bytes spilled", *resources.spilled_bytes);
  } else {
    text += resources.spilled_bytes || resources.stack_bytes == 0 ? "no spills" : "perhaps spills";
  }
  if (resources.stack_bytes > 0) text += formatted(", {} bytes of stack", resources.stack_bytes);
  const Node& dynamic = variant.program[variant.shared];
  const bool is_known = dynamic.op() == Op::Constant;
  text += formatted(", {} bytes of shared memory{}", resources.shared_bytes + (is_known ? dynamic.value() : 0),
                    is_known ? "" : " and what the launch adds");
  return {.key = cubin.target, .value = text};
}

}  // namespace crosswarp
