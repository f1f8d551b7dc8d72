#include "runtime/cpu/check/detours.h"

#include <map>
#include <optional>
#include <set>

#include "abi/ptx/opcodes.h"

namespace crosswarp::cpu::check {
namespace {

// In instructions. The argument reduction of `sin` takes about a hundred.
constexpr size_t kLongestDetour = 512;

bool is_quiet(const ptx::Instruction& instruction) {
  const ptx::Effect effect = ptx::effect_of(instruction.opcode);
  if (instruction.is_one_of({"ld", "st"}))
    return instruction.has("local") || instruction.has("const") || instruction.has("nc");
  return (effect == ptx::Effect::kCompute || effect == ptx::Effect::kCompare) && !instruction.has("sync") &&
         !instruction.is_one_of({"bar", "barrier", "alloca"});
}

class ControlFlow {
 public:
  explicit ControlFlow(const ptx::Body& body) {
    std::map<std::string_view, std::optional<size_t>> labels;  // Nothing for a name that several scopes have.
    for (const ptx::Statement& statement : body) {
      if (const auto* instruction = statement.as<ptx::Instruction>()) points_.push_back({instruction});
      const auto* label = statement.as<ptx::Label>();
      if (label != nullptr && !labels.try_emplace(label->name, points_.size()).second) labels[label->name].reset();
    }
    for (size_t i = 0; i < points_.size(); ++i) {
      Point& point = points_[i];
      const ptx::Instruction& instruction = *point.instruction;
      const bool is_branch = instruction.opcode == "bra" && !instruction.operands.empty();
      const std::optional<size_t> target = is_branch ? labels[instruction.operands[0].name] : std::nullopt;
      if (target) point.next.push_back(*target);
      if (!target || instruction.guard) point.next.push_back(i + 1);
      if (instruction.is_one_of({"ret", "exit"}) && !instruction.guard) point.next.clear();
      point.is_quiet = target || is_quiet(instruction);
    }
    points_.emplace_back();
    rank_points();
  }

  Detours detours() const {
    Detours found;
    for (size_t i = 0; i < points_.size(); ++i) {
      if (points_[i].next.size() != 2) continue;
      if (auto detour = detour_from(i)) found.emplace(points_[i].instruction, std::move(*detour));
    }
    return found;
  }

 private:
  struct Point {
    const ptx::Instruction* instruction = nullptr;  // Null at the end.
    std::vector<size_t> next = {};
    bool is_quiet = false;
    size_t rank = 0;
  };

  // In reverse postorder, which puts a point before all that follow it, loops aside.
  void rank_points() {
    size_t rank = points_.size();
    std::vector<bool> is_seen(points_.size());
    std::vector<std::pair<size_t, size_t>> path{{0, 0}};  // A point, and how many of its successors have been tried.
    is_seen[0] = true;
    while (!path.empty()) {
      Point& point = points_[path.back().first];
      if (path.back().second == point.next.size()) {
        point.rank = rank--;
        path.pop_back();
        continue;
      }
      // A loop's exit is tried before its body, and so ranks after it.
      const size_t tried = path.back().second++;
      const bool is_backward = point.next[0] <= path.back().first;
      const size_t next = point.next[is_backward ? point.next.size() - 1 - tried : tried];
      if (!is_seen[next]) path.emplace_back(next, 0);
      is_seen[next] = true;
    }
  }

  // Advances whichever way is furthest behind, until one is left. Any order would be sound.
  std::optional<std::vector<const ptx::Instruction*>> detour_from(size_t branch) const {
    std::vector<const ptx::Instruction*> detour;
    std::set<size_t> passed;
    std::set<std::pair<size_t, size_t>> ways;  // A point's rank, and the point.
    for (size_t at = branch;; ways.erase(ways.begin())) {
      passed.insert(at);
      for (const size_t next : points_[at].next) {
        if (!passed.contains(next)) ways.emplace(points_[next].rank, next);
      }
      if (ways.size() <= 1) return detour;
      at = ways.begin()->second;
      if (!points_[at].is_quiet || detour.size() == kLongestDetour) return std::nullopt;
      detour.push_back(points_[at].instruction);
    }
  }

  std::vector<Point> points_;
};

}  // namespace

Detours find_detours(const ptx::Body& body) { return ControlFlow(body).detours(); }

}  // namespace crosswarp::cpu::check
