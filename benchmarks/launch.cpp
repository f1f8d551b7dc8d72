// What a vecadd costs to launch from C and C++, beside the bare driver: launch_benchmark bench.cwk vecadd.fatbin
#include "paths.h"

namespace {

constexpr int kElements = 256;
constexpr int kLargest = 1 << 26;

// The memory stays ours.
cw::Tensor owning(const cw::View& view) {
  return cw::Tensor::from_dlpack(new DLManagedTensorVersioned{
      {DLPACK_MAJOR_VERSION, 0}, nullptr, [](DLManagedTensorVersioned* self) { delete self; }, 0, view.tensor()});
}

class Benchmark {
 public:
  Benchmark(const char* package, const char* fatbin)
      : bare_(load_vecadd(fatbin)), package_(cw::Package::open(package)) {
    // As a caching allocator does, it gives the same memory again and again.
    allocating_.allocate_context = this;
    allocating_.allocate = [](void* context, const cw_allocation* request, void** data) {
      const Benchmark& self = *static_cast<Benchmark*>(context);
      return *data = request->parameter == CW_SCRATCH ? self.c_ + kLargest / 2 : self.c_, 0;
    };
  }

  void one_small_kernel() {
    const cw::Kernel vecadd = package_["vecadd"];
    const cw::View x = view(a_, kElements), y = view(b_, kElements), z = view(c_, kElements);
    const cw::Call prepared = vecadd.prepare(options_, x, y, z);
    const cw::Tensor owned_x = owning(x), owned_y = owning(y), owned_z = owning(z);
    const auto shapes = [](int turn) { return kElements - (turn % 64); };
    run("launch from C", kElements,
        {{"cuLaunchKernel", bare(fixed(kElements))},
         {"cw_launch on views", [&] { vecadd.launch(options_, x, y, z); }},
         {"... with other addresses in each call",
          [&, turn = 0]() mutable {
            DLTensor views[] = {x.tensor(), y.tensor()};
            for (DLTensor& it : views) it.byte_offset = (turn++ % 61) * sizeof(float);
            vecadd.launch(options_, views[0], views[1], z);
          }},
         {"... with a new shape in each call", checked("vecadd", shapes)},
         {"... allocating its output", checked("vecadd", shapes, true)},
         {"... with scratch from an allocator", checked("staged", shapes, true)},
         {"... with scratch from the pool", checked("staged", shapes)},
         {"... clearing its output first", checked("cleared", shapes)},
         {"cw_launch on cw_tensors", [&] { vecadd.launch(options_, owned_x, owned_y, owned_z); }},
         {"cw_call_launch", [&] { prepared(); }},
         {"cuLaunchKernel again (the noise)", bare(fixed(kElements))}});
  }

  // Every node's parameters change in each call, as they do between a model's layers.
  void operators() {
    std::vector<Path> paths{{"cuLaunchKernel", bare(fixed(kElements))}};
    for (const auto& [name, sum] : {std::pair("four_steps", 7.0f), std::pair("eight_steps", 13.0f)}) {
      for (const cw::LaunchOptions* options : {&allocating_, &options_}) {
        const auto launch = [=, this, kernel = package_[name], turn = 0]() mutable {
          int64_t size = kElements;
          const auto on = [&](float* data) { return DLTensor{data, cw::cuda(), 1, {kDLFloat, 32, 1}, &size}; };
          const DLTensor x = on(a_ + (++turn % 61)), y = on(b_ + (turn % 61)), z = on(c_);
          const cw_arg args[] = {cw_arg_view(&x), cw_arg_view(&y), cw_arg_view(&z)};
          cw::throw_if_error(cw_launch(kernel.get(), args, 3, options));
        };
        paths.push_back({name + std::string(options == &options_ ? ", from the pool" : ", from an allocator"), launch});
        verify(paths.back(), c_, kElements, sum);
      }
    }
    compare("operators, with temporaries", paths, 50);
  }

  void changing_grids() {
    const auto grids = [](int turn) { return (256 * (1 + (turn * 389 % 1021))) - (turn % 7); };
    run("1,021 grids in turn", kElements, {{"cuLaunchKernel", bare(grids)}, {"cw_launch", checked("vecadd", grids)}});
  }

  void many_variants() {
    run("1,024 variants, allocating, sizes changing", 8,
        {{"the first", checked(
                           "sized", [](int turn) { return 8 - (turn % 8); }, true)},
         {"the last", checked("sized", [](int turn) { return 8192 - (turn % 8); }, true)}});
  }

  void lone_launch_with_scratch() {
    compare("one launch, and a wait",
            {{"cuLaunchKernel", bare(fixed(kElements))},
             {"with scratch from the pool", checked("staged", fixed(kElements))}},
            1);
  }

  void every_size() {
    std::printf("\nto completion, as a multiple of cuLaunchKernel's, from 2^8 to 2^26 floats\n");
    for (int size = kElements; size <= kLargest; size *= 2) {
      const std::vector<Path> paths{{"cuLaunchKernel", bare(fixed(size))},
                                    {"cw_launch", checked("vecadd", fixed(size))}};
      verify(paths[1], c_, size, 3);
      const std::vector<Times> times = measure(paths, 200, size < 1 << 22 ? 51 : 5);
      std::printf("%.3f%c", times[1].to_completion / times[0].to_completion, size < kLargest ? ' ' : '\n');
    }
  }

  void graphs() {
    constexpr int kCalls = 96;
    const cw::Kernel vecadd = package_["vecadd"];
    std::vector<cw::Call> calls;
    calls.reserve(kCalls);
    for (int64_t i = 0; i < kCalls; ++i)
      calls.push_back(
          vecadd.prepare(options_, view(a_, kElements), view(b_, kElements), view(c_ + (i * kElements), kElements)));
    const cw::Graph apart(calls);
    const cw::Graph chain(std::vector(kCalls, calls[0]));
    const std::vector<Path> paths{{"writing one tensor, and so in order", [&] { chain.launch(options_); }},
                                  {"independent", [&] { apart.launch(options_); }}};
    verify(paths[0], c_, kElements, 3);
    verify(paths[1], c_, size_t{kCalls} * kElements, 3);
    compare("a cw_graph of 96 small kernels", paths, 5);
  }

 private:
  // The size for each turn.
  using Sizes = std::function<int(int)>;

  static Sizes fixed(int size) {
    return [size](int) { return size; };
  }

  static cw::View view(float* data, int64_t size) { return {data, {size}, cw::cuda()}; }

  std::function<void()> bare(const Sizes& sizes) {
    return [this, sizes, turn = 0]() mutable { check(launch_vecadd(bare_, a_, b_, c_, sizes(turn++), stream_)); };
  }

  // It has a kernel of its own, so that no other path's calls are in its memo.
  std::function<void()> checked(const char* name, const Sizes& sizes, bool allocates = false) {
    return [=, this, kernel = package_[name], turn = 0]() mutable {
      int64_t size = sizes(turn++);
      const auto on = [&](float* data) { return DLTensor{data, cw::cuda(), 1, {kDLFloat, 32, 1}, &size}; };
      const DLTensor x = on(a_), y = on(b_), z = on(c_);
      const cw_arg args[] = {cw_arg_view(&x), cw_arg_view(&y), cw_arg_view(&z)};
      cw::throw_if_error(cw_launch(kernel.get(), args, allocates ? 2 : 3, allocates ? &allocating_ : &options_));
    };
  }

  void run(const char* title, size_t written, const std::vector<Path>& paths) {
    for (const Path& path : paths) verify(path, c_, written, 3);
    compare(title, paths);
  }

  CUstream stream_ = start_cuda();
  CUfunction bare_;
  cw::Package package_;
  cw::LaunchOptions options_{stream_};
  cw::LaunchOptions allocating_{stream_};
  float* a_ = filled(kLargest, 1);
  float* b_ = filled(kLargest, 2);
  float* c_ = filled(kLargest, 0);
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: launch_benchmark bench.cwk vecadd.fatbin");
  Benchmark benchmark(argv[1], argv[2]);
  benchmark.one_small_kernel();
  benchmark.operators();
  benchmark.changing_grids();
  benchmark.many_variants();
  benchmark.lone_launch_with_scratch();
  benchmark.graphs();
  benchmark.every_size();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
