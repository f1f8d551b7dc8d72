"""Mistakes with a SharedTile that only its launch can show."""

import os
import subprocess

import crosswarp as cw
import numpy as np
import pytest
from support.projects import build
from support.rust import kernel_k


def test_tiles_that_lie_64_kib_apart_are_not_taken_for_one(tmp_path):
    body = """static T: [shared::SharedTile<u32, 512, 32, 512>; 2] = [const { shared::SharedTile::UNINIT }; 2];
        let t = threadIdx_x() as usize;
        *y.get_mut_indexed().unwrap().0 = T[t % 2].fill(|_, _| 7).get(0, t ^ 1);"""
    files = kernel_k("mut y: DisjointSlice<u32>", body, "y: out u32[32]", 'block = 32\ngrid = 1\ntargets = ["sm_90a"]')
    command = ["crosswarp", "run", build(tmp_path, files), "k", "--device", "cpu"]
    result = subprocess.run(
        command, env={**os.environ, "CROSSWARP_CPU_TARGET": "sm_90"}, capture_output=True, text=True
    )
    assert "or filled another" in result.stderr


def test_corner_that_has_wrapped_in_32_bits_panics(tmp_path):
    body = """static T: shared::SharedTile<f32, 4, 4> = shared::SharedTile::UNINIT;
        let tile = shared::share(T.load(x, 4, ((4 * blockIdx_x()).wrapping_sub(1) as usize, 0), 0.0));
        *y.get_mut_indexed().unwrap().0 = tile.get(1, 0);"""
    files = kernel_k("x: &[f32], mut y: DisjointSlice<f32>", body, "x: f32[16], y: out f32[16]", "block = 16\ngrid = 1")
    with pytest.raises(cw.KernelError, match="this corner has wrapped in 32 bits"):
        cw.load(build(tmp_path, files)).k(np.ones(16, np.float32))
