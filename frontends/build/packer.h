// The last step of a build: gathers overloads into kernels, checks that they agree, and writes the package. Equal
// images are stored once. A Packer belongs to one thread.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frontends/build/linker.h"
#include "registry/gatherer.h"

namespace crosswarp {

// One contract, compiled.
struct Overload {
  Signature signature;
  bool is_private = false;
  std::string backward;
  std::vector<Hint> hints;
  std::vector<LinkedVariant> variants;
};

class Packer {
 public:
  // It starts with the kernels of `gathered`.
  Packer(std::string name, std::string version, Gatherer gathered = {});

  void add(const Overload& overload);

  const Manifest& manifest() const { return manifest_; }

  // The bytes of the .cwk file, verified.
  std::string finish() const;

 private:
  struct FirstOverload {
    size_t kernel;
    Signature signature;
  };

  void check_backward(const Kernel& kernel) const;
  uint32_t place(const std::shared_ptr<const ImageFile>& file);

  Manifest manifest_;
  std::vector<std::string> images_;
  std::map<std::shared_ptr<const ImageFile>, uint32_t> places_;
  std::map<std::pair<std::string, std::string_view>, uint32_t> by_contents_;  // It views the files in places_.
  std::set<std::string> gathered_names_;
  std::map<std::string, FirstOverload> kernels_;
};

}  // namespace crosswarp
