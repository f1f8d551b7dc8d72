#include "frontends/operators/known.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {

std::string Known::describe() const {
  if (kind != Passing::Tensor)
    return kind == Passing::None ? "None" : kind == Passing::Float ? "a float" : "an integer";
  const std::string sizes =
      joined(dims, ", ", [](std::optional<int64_t> it) { return it ? std::to_string(*it) : "?"; });
  return formatted("{}[{}{}]", name_of(dtype), !batch ? "" : dims.empty() ? "..." : "..., ", sizes);
}

void Known::take_view(const WrittenView& view, std::vector<std::optional<int64_t>> values) {
  if (view.kind == ViewKind::Reshape || view.kind == ViewKind::Expand) {
    if (view.kind == ViewKind::Expand && values.size() < dims.size())
      refuse(view.where, "{} cannot expand to rank {}", describe(), values.size());
    std::ranges::replace(values, -1, std::optional<int64_t>());
    batch = false;
    dims = std::move(values);
    return;
  }
  // Its place among `dims`, if that is known.
  const auto find = [&](std::optional<int64_t> axis) -> std::optional<size_t> {
    const int64_t rank = std::ssize(dims);
    if (!axis || (batch && (*axis >= 0 || *axis < -rank))) return std::nullopt;
    if (*axis < -rank || *axis >= rank) refuse(view.where, "{} has no such axis", describe());
    return *axis < 0 ? *axis + rank : *axis;
  };
  const bool is_transpose = view.kind == ViewKind::Transpose;
  const std::optional<size_t> axis = find(is_transpose ? values[0] : view.axis);
  const std::optional<size_t> other = is_transpose ? find(values[1]) : axis;
  if (!axis || !other) {
    dims.assign(dims.size() - (view.kind == ViewKind::Index && !dims.empty() ? 1 : 0), std::nullopt);
  } else if (is_transpose) {
    std::swap(dims[*axis], dims[*other]);
  } else if (view.kind == ViewKind::Slice) {
    dims[*axis].reset();
  } else {
    const std::optional<int64_t> size = dims[*axis];
    const std::optional<int64_t> index = values[0];
    if (size && index && (*index >= *size || *index < -*size))
      refuse(view.where, "index {} is outside an axis of size {}", *index, *size);
    dims.erase(dims.begin() + static_cast<ptrdiff_t>(*axis));
  }
}

}  // namespace crosswarp
