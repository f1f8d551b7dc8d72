#include "runtime/cuda/panics.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "abi/base/panic.h"
#include "abi/ptx/cubin.h"
#include "abi/ptx/parser.h"
#include "runtime/cuda/streams.h"

namespace crosswarp::cuda {
namespace {

// A node of a lock-free list, page-aligned because the driver maps whole pages. Like its module, it is never freed.
struct alignas(4096) Page {
  PanicRecord record;
  const Page* earlier = nullptr;
};

std::atomic<const Page*> latest = nullptr;
std::atomic<bool> told = false;

// A framework that meets the fault first reports only the driver's error.
void tell_at_exit() {
  if (told || usable_driver == nullptr) return;
  const std::string panics = recorded_panics();
  if (!panics.empty()) std::fprintf(stderr, "crosswarp: in a kernel, %s\n", panics.c_str());
}

Page& add_page() {
  [[maybe_unused]] static const int registered = std::atexit(tell_at_exit);
  Page& page = *new Page;
  // On failure this stores the current head in `page.earlier`, so the loop needs no body.
  while (!latest.compare_exchange_weak(page.earlier, &page)) {
  }
  return page;
}

bool has_variable(std::string_view image, ImageKind kind, std::string_view name) {
  if (image.find(name) == std::string_view::npos) return false;
  if (kind == ImageKind::Cubin) return has_cubin_symbol(image, name);
  return std::ranges::any_of(ptx::parse_module(image, ptx::Bodies::kDefer), [&](const ptx::Statement& statement) {
    const auto* declaration = statement.as<ptx::Declaration>();
    return declaration != nullptr && std::ranges::count(declaration->variables, name, &ptx::Variable::name) > 0;
  });
}

void make_room_for_reports(const Driver& cu, size_t wanted) {
  size_t limit = 0;
  cu.check(cu.CtxGetLimit(&limit, CU_LIMIT_STACK_SIZE), "tell the size of a stack");
  // If the GPU is too full for it, kernels still run, and a panic's message may be cut short.
  if (wanted > limit) cu.CtxSetLimit(CU_LIMIT_STACK_SIZE, wanted);
}

}  // namespace

void listen_for_panics(const Driver& cu, CUmodule module, std::string_view image, ImageKind kind) {
  // Its address and size, or zeros. The image is asked first, since compute-sanitizer reports a look-up that fails.
  const auto find_variable = [&](std::string_view name) {
    std::pair<CUdeviceptr, size_t> variable;
    if (!has_variable(image, kind, name)) return variable;
    const CUresult found = cu.ModuleGetGlobal(&variable.first, &variable.second, module, std::string(name).c_str());
    if (found != CUDA_ERROR_NOT_FOUND) cu.check(found, "look for a variable");
    return variable;
  };
  const auto [variable, bytes] = find_variable(kPanicVariable);
  if (bytes != sizeof(CUdeviceptr)) return;

  const RelaxedCapture relaxed(cu);
  make_room_for_reports(cu, find_variable(kPanicStackVariable).second);
  Page& page = add_page();
  CUdeviceptr mapped = 0;
  cu.check(cu.MemHostRegister(&page, sizeof page, CU_MEMHOSTREGISTER_DEVICEMAP), "map a record for panics");
  cu.check(cu.MemHostGetDevicePointer(&mapped, &page.record, 0), "map a record for panics");
  const OwnStream stream = make_stream(cu);
  cu.check(cu.MemcpyAsync(variable, reinterpret_cast<CUdeviceptr>(&mapped), bytes, stream.get()), "set a variable");
  synchronize(cu, stream.get());
}

std::string recorded_panics() {
  std::string all;
  for (const Page* page = latest; page != nullptr; page = page->earlier) {
    const std::string text = page->record.message();
    if (!text.empty()) all.append(all.empty() ? "" : "; ").append(text);
  }
  if (!all.empty()) told = true;
  return all;
}

}  // namespace crosswarp::cuda
