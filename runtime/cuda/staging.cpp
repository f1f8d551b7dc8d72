#include "runtime/cuda/staging.h"

#include "abi/base/dtype.h"
#include "abi/contract/validate.h"
#include "runtime/cuda/small_tensor_maps.h"

namespace crosswarp::cuda {
namespace {

// The type matters only to TMA's reductions; a copy goes by its size.
CUtensorMapDataType map_type(DType dtype) {
  switch (dtype) {
    case DType::I32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case DType::I64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case DType::F16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case DType::BF16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case DType::F32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case DType::F64: return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    default: break;
  }
  constexpr std::array kBySize{CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                               CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  return kBySize.at(std::countr_zero(size_of(dtype)));
}

CUtensorMapSwizzle map_swizzle(uint32_t bytes) {
  if (bytes == 128) return CU_TENSOR_MAP_SWIZZLE_128B;
  if (bytes == 64) return CU_TENSOR_MAP_SWIZZLE_64B;
  return bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B : CU_TENSOR_MAP_SWIZZLE_NONE;
}

}  // namespace

std::vector<GlobalPlace> find_globals(const Driver& cu, const Module& module, const Kernel& kernel,
                                      const Variant& variant) {
  std::vector<GlobalPlace> places;
  for (const Global& global : variant.globals) {
    CUdeviceptr address = 0;
    size_t size = 0;
    const CUresult found = cu.ModuleGetGlobal(&address, &size, module.handle, global.symbol.c_str());
    if (found != CUDA_ERROR_NOT_FOUND) cu.check(found, "find a variable");
    check_global(global, found == CUDA_SUCCESS ? size : 0);
    places.push_back({address, !is_tensor(kernel.parameters[global.parameter])});
  }
  return places;
}

void Staging::encode_tensor_maps(Launch& launch) const {
  for (const Field& field : variant_.fields) {
    if (field.source != Source::TensorMap) continue;
    encode(variant_.tensor_maps[field.index], launch.setup.tensor_maps[field.index], &launch.buffer[field.offset]);
  }
}

void Staging::complete(Launch& launch) {
  encode_tensor_maps(launch);
  for (size_t i = 0; i < variant_.scratch.size(); ++i) find_scratch(i, launch.setup.scratch[i]);
  launch.store_scratch(variant_);
}

// Allocates the buffer unless the caller supplied it, and zeroes it if the contract asks.
void Staging::find_scratch(size_t index, Region& scratch) {
  if (scratch.address == 0 && scratch.bytes > 0)
    scratch.address = own_scratch_[index].allocate(gpu_, scope_, scratch.bytes);
  if (variant_.scratch[index].zeroed) set(scratch.address, 0, scratch.bytes);
}

void Staging::encode(const TensorMap& map, const TensorMapLayout& layout, std::byte* place) const {
  // An absent tensor's map stays zero.
  if (layout.address == 0) return;
  constexpr std::array<uint32_t, kMaxTensorMapRank> kEveryElement{1, 1, 1, 1, 1};
  CUtensorMap encoded{};
  cu_.check(cu_.TensorMapEncodeTiled(&encoded, map_type(variant_.arguments[map.parameter].dtype), map.box.size(),
                                     reinterpret_cast<void*>(layout.address), layout.shape.data(),
                                     &layout.stride_bytes[1], layout.box.data(), kEveryElement.data(),
                                     CU_TENSOR_MAP_INTERLEAVE_NONE, map_swizzle(map.swizzle),
                                     CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
            "encode a tensor map");
  static_assert(sizeof encoded == kTensorMapBytes);
  std::memcpy(place, &encoded, sizeof encoded);
  mend_small_tensor_map(place, layout, map.box.size(), cu_.version);
}

void Staging::set(CUdeviceptr address, uint8_t byte, size_t count) const {
  if (count > 0) cu_.check(cu_.MemsetD8Async(address, byte, count, stream_), "set memory");
}

void Staging::clear_outputs(const Setup& setup) const {
  for (const Region& output : std::span(setup.cleared).first(variant_.arguments.size()))
    set(output.address, 0, output.bytes);
}

void Staging::fill_globals(const Setup& setup, std::span<const GlobalPlace> places) const {
  for (size_t i = 0; i < places.size(); ++i) {
    const auto [source, bytes] = setup.globals[i];
    set(places[i].address + bytes, 0, variant_.globals[i].size - bytes);  // An earlier launch may have filled more.
    if (!places[i].from_scalar) {
      if (bytes > 0) cu_.check(cu_.MemcpyDtoDAsync(places[i].address, source, bytes, stream_), "fill a variable");
      continue;
    }
    // A scalar is written with memsets. A captured copy from the host would keep a pointer into this stack frame.
    for (size_t at = 0; at < bytes; at += bytes < 4 ? 1 : 4) {
      if (bytes < 4) {
        set(places[i].address + at, static_cast<uint8_t>(source >> (8 * at)), 1);
      } else {
        cu_.check(cu_.MemsetD32Async(places[i].address + at, static_cast<uint32_t>(source >> (8 * at)), 1, stream_),
                  "fill a variable");
      }
    }
  }
}

}  // namespace crosswarp::cuda
