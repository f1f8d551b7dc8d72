// Images loaded into the driver as CUmodules, and the lock on their variables.
//
// A module is never unloaded, because a pending launch or someone's captured graph may use it at any time.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "registry/package.h"
#include "runtime/cuda/stream_mutex.h"

namespace crosswarp::cuda {

// All launches of a module share its variables, so one that fills them must hold a GlobalsLock.
struct Module {
  explicit Module(const Context& home) : on_device(home) {}

  CUmodule handle = nullptr;
  std::map<std::string, size_t> parameter_counts;  // Of a cubin's entries. PTX is checked when it is read.
  std::atomic<bool> is_fresh = false;              // It has just been loaded, which waited for the GPU to be idle.
  std::mutex filling;                              // Guards the StreamMutex on the host.
  StreamMutex on_device;
};

// Work that is enqueued on the scope's stream while this lives has the module's variables to itself when it runs.
class GlobalsLock {
 public:
  GlobalsLock(const StreamScope& scope, Module& module) : scope_(scope), module_(module), lock_(module.filling) {
    module.on_device.acquire(scope);
  }
  GlobalsLock(const GlobalsLock&) = delete;
  GlobalsLock& operator=(const GlobalsLock&) = delete;
  ~GlobalsLock() { module_.on_device.release(scope_); }

 private:
  const StreamScope& scope_;
  Module& module_;
  std::scoped_lock<std::mutex> lock_;
};

// One of a variant's images.
struct ImageSource {
  const Package& package;
  const Variant& variant;
  uint32_t index;

  const Image& image() const { return package.manifest().images[index]; }
};

// The modules of one GPU. Thread-safe.
//
// Two packages never share a module, even if their images are the same bytes, so neither sees the other's variables.
// Opening one package twice gives the same modules, as loading a shared library twice does.
class Modules {
 public:
  // Loads the image into `home`, which must be current, unless it is there already. Returns null, with the reason in
  // `rejection`, if the driver refuses this image but might take another. Other failures throw.
  Module* load(const Context& home, const ImageSource& source, std::string& rejection);

 private:
  std::mutex mutex_;
  // By context, package header and image index.
  std::map<std::tuple<const Context*, std::string, uint32_t>, Module> loaded_;
};

}  // namespace crosswarp::cuda
