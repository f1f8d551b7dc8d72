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
  std::unique_ptr<Sequence> record(std::vector<Step> steps) override;

  const Context& context() const { return context_; }
  Tracker& tracker() { return tracker_; }
  // For copies to and from the host, which so wait for nothing but their own tensor. The context is current.
  CUstream copy_stream();

 private:
  Gpu(const Driver& cu, int ordinal, CUdevice device);

  // Null if the driver finds that the image is not for it, which `rejection` then explains.
  Module* load_module(const Driver& cu, const Image& image, std::string_view bytes, std::string& rejection);

  Context context_;
  Platform platform_;
  Tracker tracker_;
  std::once_flag copy_stream_made_;
  CUstream copy_stream_ = nullptr;

  // By digest. A graph or a pending launch may use a module at any time, so none is ever unloaded.
  std::mutex modules_mutex_;
  std::map<std::string, Module> modules_;
};

}  // namespace crosswarp::cuda
