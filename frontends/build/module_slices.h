// Cuts from a module the part that some entries need, in time that follows the size of that part.
// It is immutable, so threads may share it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontends/contract/symbols.h"

namespace crosswarp {

class ModuleSlices {
 public:
  // Both refer to the module's text, which must outlive this.
  ModuleSlices(ptx::Module module, Symbols symbols);

  // The text of what `roots` reach, and of all that declares no one symbol. Every statement keeps its line.
  std::string slice(std::set<std::string_view> roots) const;

 private:
  ptx::Module module_;
  Symbols symbols_;
  std::multimap<std::string_view, size_t> places_;  // Of the statements that declare each symbol.
  std::vector<size_t> in_all_;
  std::set<std::string_view> shared_roots_;  // Variables that are declared together.
};

}  // namespace crosswarp
