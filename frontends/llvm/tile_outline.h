// Finds out what a Rust kernel does with its tiles: which it loads, reduces and stores, and along which axes.
//
// The analysis runs on the kernel's outline: an optimised copy in which tiles hold no values, and each tile operation
// is one opaque call. In place of values, a tile carries its lineage, which records the loads that it came from. The
// crate's tile/outline.rs declares those calls.
#pragma once

#include <llvm/IR/Module.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "frontends/llvm/machine.h"

namespace crosswarp::ir {

namespace tile {

inline constexpr llvm::StringLiteral kPrefix = "crosswarp.tile.";
inline constexpr llvm::StringLiteral kIsOutline = "crosswarp.tile.is_outline";
inline constexpr llvm::StringLiteral kLoad = "crosswarp.tile.load";
inline constexpr llvm::StringLiteral kStore = "crosswarp.tile.store";
inline constexpr llvm::StringLiteral kReduce = "crosswarp.tile.reduce";
inline constexpr llvm::StringLiteral kPair = "crosswarp.tile.pair";
inline constexpr llvm::StringLiteral kUniform = "crosswarp.tile.uniform";
inline constexpr llvm::StringLiteral kSame = "crosswarp.tile.same";
inline constexpr llvm::StringLiteral kClosure = "crosswarp.tile.closure";

}  // namespace tile

// Returns each kernel's TileUse markers, and removes those calls from `module`. A load whose index the launch will
// check loses its run-time check. Fails if a kernel has a side effect that would be repeated (tile_effects.h).
std::map<std::string, std::vector<std::string>> read_tile_outlines(llvm::Module& module, const Machine& machine,
                                                                   std::span<llvm::Function* const> kernels);

}  // namespace crosswarp::ir
