//! Kernels written by thread. Each has a twin in CUDA C++ under `benchmarks/twins`.
#![no_std]

mod histogram;
mod map;
mod matmul;
mod reduction;
mod transpose;
mod vecadd;
