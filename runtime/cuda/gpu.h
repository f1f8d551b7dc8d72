#pragma once

#include <map>
#include <mutex>

#include <string>

#include "abi/target.h"
#include "runtime/cuda/context.h"
#include "runtime/cuda/module.h"
#include "runtime/device.h"

namespace crosswarp::cuda {

class Gpu final : public Device {
 public:
  static Gpu& at(int ordinal);

  // That of the calling thread's context, or else the first.
  static Gpu& current();

  Loaded load(const Package& package, const Kernel& kernel, const Variant& variant) override;

 private:
  Gpu(const Driver& cu, int ordinal, CUdevice device);

  // Null if the driver finds that the image is not for it, which `rejection` then explains.
  Module* load_module(const Driver& cu, const Image& image, std::string_view bytes, std::string& rejection);

  Context context_;
  Platform platform_;

  // By digest. A graph or a pending launch may use a module at any time, so none is ever unloaded.
  std::mutex modules_mutex_;
  std::map<std::string, Module> modules_;
};

}  // namespace crosswarp::cuda
